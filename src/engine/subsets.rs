//! Many small sets of columns tried at once, with no sorting.
//!
//! A search through subsets splits the same few thousand rows millions of times, and keeps none
//! of the classes. While the possible classes are about as few as the rows, a split need move
//! nothing: each row's class is a number, and one more column is one more digit of it.

use super::rows::{Record, with_rows};
use super::sums::Linear;
use super::{Classes, is_clearly_less};

impl Classes {
    /// The least squares that `size` of the columns from `first` on can leave, with the first
    /// such set in dictionary order. `None` if the possible classes are too many.
    ///
    /// The result is a difference from the present squares, and has only their precision.
    pub(crate) fn best_set(&self, first: usize, size: usize) -> Option<(f64, Vec<usize>)> {
        let columns = &self.columns.packs.columns[first..];
        let mut levels: Vec<usize> = columns.iter().map(|column| column.levels).collect();
        levels.sort_unstable();
        let largest = &levels[levels.len() - size..];
        let most_cells = largest.iter().try_fold(self.open.len(), |cells, &l| cells.checked_mul(l));
        let most_cells = most_cells.filter(|&cells| cells <= (2 * self.rows.len()).min(1 << 15))?;

        let (mut sums, mut indexes, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        with_rows!(&self.rows, rows => for (class, key) in self.open.iter().zip(0_u16..) {
            for row in &rows[class.range()] {
                sums.push(row.record.sums(class.centre).linear());
                indexes.push(row.index as usize);
                keys.push(key);
            }
        });
        let read = |column: &crate::input::codes::Codes| Digits {
            radix: column.levels as u16,
            of_rows: indexes.iter().map(|&index| column.get(index) as u16).collect(),
        };
        let mut search = Search {
            squares: self.totals.squares,
            sums,
            cells: vec![Linear::default(); most_cells.next_power_of_two()],
            taken: Vec::new(),
            best: (f64::INFINITY, Vec::new()),
        };
        let columns: Vec<Digits> = columns.iter().map(read).collect();
        search.visit(&columns, first, &keys, self.open.len(), &mut vec![keys.clone(); size]);
        Some(search.best)
    }
}

/// A column's codes for the rows of the open classes.
struct Digits {
    radix: u16,
    of_rows: Vec<u16>,
}

struct Search {
    squares: f64,
    /// Each row's sums about the mean of the class that it starts in.
    sums: Vec<Linear>,
    /// Zeroed between sets.
    cells: Vec<Linear>,
    taken: Vec<usize>,
    best: (f64, Vec<usize>),
}

impl Search {
    /// Tries every way to add a digit to `keys` for each of `buffers`. `columns` begin at `first`.
    fn visit(
        &mut self,
        columns: &[Digits],
        first: usize,
        keys: &[u16],
        cell_count: usize,
        buffers: &mut [Vec<u16>],
    ) {
        let Some((longer, buffers)) = buffers.split_first_mut() else {
            let left = self.squares - self.between(keys, cell_count);
            if is_clearly_less(left, self.best.0) {
                self.best = (left, self.taken.clone());
            }
            return;
        };
        for (at, Digits { radix, of_rows }) in
            columns[..columns.len() - buffers.len()].iter().enumerate()
        {
            let pairs = keys.iter().zip(of_rows);
            longer.iter_mut().zip(pairs).for_each(|(new, (old, digit))| *new = old * radix + digit);
            self.taken.push(first + at);
            let cell_count = cell_count * usize::from(*radix);
            self.visit(&columns[at + 1..], first + at + 1, longer, cell_count, buffers);
            self.taken.pop();
        }
    }

    /// The squares between the cells of `keys`.
    fn between(&mut self, keys: &[u16], cell_count: usize) -> f64 {
        let mask = self.cells.len() - 1;
        let cells = &mut self.cells[..=mask];
        keys.iter()
            .zip(&self.sums)
            .for_each(|(&key, &sums)| cells[usize::from(key) & mask] += sums);
        // Four lanes, so that the divisions overlap and vectorise.
        let (quads, rest) = cells[..cell_count].as_chunks::<4>();
        let explained = |cell: &Linear| cell.sum * cell.mean();
        let add = |lanes: [f64; 4], quad: &[Linear; 4]| {
            std::array::from_fn(|lane| lanes[lane] + explained(&quad[lane]))
        };
        let lanes = quads.iter().fold([0.0; 4], add);
        let between = rest.iter().map(explained).chain(lanes).sum();
        cells[..cell_count].fill(Linear::default());
        between
    }
}
