//! Adding rows to a table that is larger than the cache.
//!
//! Nearly every row's cell must come from memory, which takes as long as dozens of additions. So
//! rows wait in a queue, and as each is added, the cell of one further back is fetched. Rows come
//! and go in small batches, which keeps fetches under way all the time. Their keys and values are
//! fetched for one reading only, which leaves the cache to the table.

use crate::base::hints::{prefetch, prefetch_once};

/// Rows that arrive together, and rows that leave together. Smaller batches are hard to predict,
/// and larger ones ask for more fetches at once than a processor can hold.
const ARRIVING: usize = 32;
const LEAVING: usize = 16;
/// The fewest rows that stay behind when some leave, and so how early a cell is fetched.
const WAITING: usize = 64;
const ROOM: usize = (WAITING + LEAVING + ARRIVING).next_power_of_two();
/// How many rows early a key and a value are fetched.
const AHEAD: usize = 256;

/// One thread's share of a table, and the rows on their way into it.
pub(super) struct Queue<'a, C> {
    cells: &'a mut [C],
    first_key: u32,
    /// A ring of rows, each as its cell and its index.
    rows: [(u32, u32); ROOM],
    arrived: usize,
    added: usize,
}

impl<'a, C> Queue<'a, C> {
    /// For the `cells` whose keys begin at `first_key`.
    pub(super) fn new(cells: &'a mut [C], first_key: usize) -> Self {
        Self { cells, first_key: first_key as u32, rows: [(0, 0); ROOM], arrived: 0, added: 0 }
    }

    /// Takes in the rows from `start` on, if their `keys` are of this share. Each gets its
    /// `add(cell, row)` in turn, now or later. That is expected to read `values[row]`.
    pub(super) fn take<V>(
        &mut self,
        keys: &[u32],
        start: usize,
        values: &[V],
        add: impl Fn(&mut C, usize),
    ) {
        let Self { ref mut cells, first_key, ref mut rows, mut arrived, mut added } = *self;
        let cells = &mut **cells;
        for (keys, start) in keys.chunks(ARRIVING).zip((start..).step_by(ARRIVING)) {
            prefetch_once(keys, AHEAD..AHEAD + ARRIVING);
            prefetch_once(values, start + AHEAD..start + AHEAD + ARRIVING);
            // Writing each row and then counting it or not needs no branch.
            for (&key, row) in keys.iter().zip(start as u32..) {
                let cell = key.wrapping_sub(first_key);
                rows[arrived % ROOM] = (cell, row);
                arrived += usize::from((cell as usize) < cells.len());
            }
            debug_assert!(arrived - added < ROOM);
            while arrived - added >= WAITING + LEAVING {
                for at in added..added + LEAVING {
                    let later = rows[(at + WAITING) % ROOM].0 as usize;
                    prefetch(cells, later..later + 1);
                    let (cell, row) = rows[at % ROOM];
                    add(&mut cells[cell as usize], row as usize);
                }
                added += LEAVING;
            }
        }
        (self.arrived, self.added) = (arrived, added);
    }

    /// Adds the rows that still wait.
    pub(super) fn finish(self, add: impl Fn(&mut C, usize)) {
        for (cell, row) in (self.added..self.arrived).map(|at| self.rows[at % ROOM]) {
            add(&mut self.cells[cell as usize], row as usize);
        }
    }
}
