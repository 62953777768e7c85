//! Adding rows to a table that is larger than the cache, with software prefetching.
//!
//! Nearly every row's cell must come from memory, which takes as long as dozens of additions. So
//! rows wait in a queue, and as each is added, the cell of a later one is prefetched. Rows enter
//! and leave in small batches, which keeps fetches under way all the time. Keys and values are
//! prefetched as data to be read once, so that they do not push the table out of the cache.

use crate::base::hints::{prefetch, prefetch_once};

/// Rows that arrive together, and rows that leave together. Smaller batches cause mispredicted
/// branches, and larger ones start more fetches than a processor can have under way.
const ARRIVING: usize = 32;
const LEAVING: usize = 16;
/// The fewest rows that stay behind when some leave, and so how early a cell is fetched.
const WAITING: usize = 64;
const CAPACITY: usize = (WAITING + LEAVING + ARRIVING).next_power_of_two();
/// How many rows early a key and a value are fetched.
const AHEAD: usize = 256;

/// One thread's share of a table, and the rows on their way into it.
pub(super) struct Queue<'a, C> {
    cells: &'a mut [C],
    first_key: u32,
    /// A ring buffer of each waiting row's cell and index.
    rows: [(u32, u32); CAPACITY],
    arrived: usize,
    added: usize,
}

impl<'a, C> Queue<'a, C> {
    /// For the `cells` whose keys begin at `first_key`.
    pub(super) fn new(cells: &'a mut [C], first_key: usize) -> Self {
        Self { cells, first_key: first_key as u32, rows: [(0, 0); CAPACITY], arrived: 0, added: 0 }
    }

    /// Queues those rows from `start` on whose `keys` are in this share. `add(cell, row)` is called
    /// for each in order, now or later. It is expected to read `values[row]`, which is prefetched.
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
            // Every row is written, but the count advances only for ours. That needs no branch.
            for (&key, row) in keys.iter().zip(start as u32..) {
                let cell = key.wrapping_sub(first_key);
                rows[arrived % CAPACITY] = (cell, row);
                arrived += usize::from((cell as usize) < cells.len());
            }
            debug_assert!(arrived - added < CAPACITY);
            while arrived - added >= WAITING + LEAVING {
                for at in added..added + LEAVING {
                    let later = rows[(at + WAITING) % CAPACITY].0 as usize;
                    prefetch(cells, later..later + 1);
                    let (cell, row) = rows[at % CAPACITY];
                    add(&mut cells[cell as usize], row as usize);
                }
                added += LEAVING;
            }
        }
        self.arrived = arrived;
        self.added = added;
    }

    /// Adds the rows that still wait.
    pub(super) fn finish(self, add: impl Fn(&mut C, usize)) {
        for (cell, row) in (self.added..self.arrived).map(|at| self.rows[at % CAPACITY]) {
            add(&mut self.cells[cell as usize], row as usize);
        }
    }
}
