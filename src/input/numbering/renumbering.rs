//! From any small keys to class numbers in order of first appearance.
//!
//! Each thread counts the keys in a stretch of rows, and lists the rows that are the first there to
//! have theirs. Joined in order, the lists give the classes. Then every key is replaced by its
//! class. The result does not depend on how the rows were shared out.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::slots::AHEAD;
use crate::base::hints::{on_huge_pages, prefetch};
use crate::base::parallel::{self, GRAIN};
use crate::input::codes::{Codes, Width, wide, with_codes};

/// The bytes in one vector. Up to this many keys are counted and replaced by vector instructions.
const WIDTH: usize = 64;
/// Rows that are worth a thread, at a fraction of a nanosecond each.
const STRETCH: usize = 8 * GRAIN;

/// Where a class first appears, and how many rows it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassRows {
    pub(crate) first_row: u32,
    pub(crate) size: u32,
}

/// What a stretch of rows holds.
struct Tally {
    /// The number of rows with each key.
    sizes: Vec<u32>,
    /// The first row with each key, and that key, in order.
    firsts: Vec<(u32, u32)>,
}

/// Replaces the keys in `codes` by their classes. Returns the rows and the key of each class.
pub(crate) fn renumber(codes: &mut Codes) -> (Vec<ClassRows>, Vec<u32>) {
    let levels = codes.levels;
    let piece = |rows: Range<usize>| match &codes.width {
        Width::Byte(keys) if levels <= WIDTH => {
            dispatch!(Level::new(), simd => tally_few(simd, &keys[rows.clone()], rows.start, levels))
        }
        _ => with_codes!(codes, keys => tally(&keys[rows.clone()], rows.start, levels)),
    };
    let joined = |mut left: Tally, right: Tally| {
        left.firsts.extend(right.firsts.iter().filter(|(_, key)| left.sizes[*key as usize] == 0));
        Tally { sizes: parallel::added(left.sizes, right.sizes), ..left }
    };
    // A stretch must be worth its counters, and with few keys a row takes far less time.
    let grain = if levels <= WIDTH { 8 * STRETCH } else { STRETCH.max(8 * levels) };
    let Tally { sizes, firsts } = parallel::reduce(0..codes.len(), grain, &piece, &joined);

    // Each key's size makes way for its class.
    let mut class_of = sizes;
    let mut classes = on_huge_pages(Vec::with_capacity(firsts.len()));
    let mut keys = on_huge_pages(Vec::with_capacity(firsts.len()));
    for ((first_row, key), class) in firsts.into_iter().zip(0..) {
        let size = std::mem::replace(&mut class_of[key as usize], class);
        classes.push(ClassRows { first_row, size });
        keys.push(key);
    }
    if !keys.iter().copied().eq(0..keys.len() as u32) {
        let class_of = &class_of[..];
        match &mut codes.width {
            Width::Byte(keys) if levels <= WIDTH => replace_few(keys, class_of),
            Width::Byte(keys) => replace(keys, move |key| class_of[key] as u8),
            Width::Short(keys) => replace(keys, move |key| class_of[key] as u16),
            Width::Word(keys) => replace(keys, move |key| class_of[key]),
        }
    }
    codes.narrow_to(classes.len());
    (classes, keys)
}

fn tally<K: Copy + Into<u32>>(keys: &[K], start: usize, levels: usize) -> Tally {
    let mut sizes = on_huge_pages(vec![0; levels]);
    let mut firsts = on_huge_pages(vec![(0, 0); levels.min(keys.len()) + 1]);
    let mut count = 0;
    let are_many = size_of::<K>() == size_of::<u32>();
    for (at, &key) in keys.iter().enumerate() {
        if are_many && let Some(&later) = keys.get(at + 2 * AHEAD) {
            prefetch(&sizes, wide(later) as usize..wide(later) as usize + 1);
        }
        // Among many keys, new ones come too often to predict. So every row is listed, but the
        // list grows only for a new key, which needs no branch.
        let size = &mut sizes[wide(key) as usize];
        if are_many || *size == 0 {
            firsts[count] = ((start + at) as u32, wide(key));
            count += usize::from(*size == 0);
        }
        *size += 1;
    }
    firsts.truncate(count);
    Tally { sizes, firsts }
}

/// With few counters, each addition would wait for the one before. So a block is read once for
/// each key, into a vector of byte counters that so few rows cannot overflow.
#[inline(always)]
fn tally_few<S: Simd>(simd: S, keys: &[u8], start: usize, levels: usize) -> Tally {
    const BLOCK: usize = 128 * WIDTH;
    let zeros = u8x64::splat(simd, 0);
    let ones = u8x64::splat(simd, 1);
    let mut sizes = vec![0; levels];
    let mut firsts = Vec::new();
    for (block, start) in keys.chunks(BLOCK).zip((start..).step_by(BLOCK)) {
        let (vectors, rest) = block.as_chunks::<WIDTH>();
        for (size, key) in sizes.iter_mut().zip(0..) {
            let mut lanes = u8x64::splat(simd, 0);
            for vector in vectors {
                lanes += u8x64::from_slice(simd, vector).simd_eq(key).select(ones, zeros);
            }
            let in_rest = rest.iter().filter(|&&other| other == key).count() as u32;
            let count =
                in_rest + lanes.as_slice().iter().map(|&count| u32::from(count)).sum::<u32>();
            if *size == 0 && count > 0 {
                let before = block.iter().take_while(|&&other| other != key).count();
                firsts.push(((start + before) as u32, key.into()));
            }
            *size += count;
        }
    }
    firsts.sort_unstable();
    Tally { sizes, firsts }
}

fn replace<K: Copy + Into<u32> + Send>(
    keys: &mut Arc<Vec<K>>,
    class_of: impl Fn(usize) -> K + Sync,
) {
    parallel::for_chunks(&mut Arc::make_mut(keys)[..], STRETCH, move |_, keys| {
        for key in keys {
            *key = class_of(wide(*key) as usize);
        }
    });
}

/// The classes of all the keys fit one vector, so a byte shuffle looks up `WIDTH` rows at once.
fn replace_few(keys: &mut Arc<Vec<u8>>, class_of: &[u32]) {
    let table: [u8; WIDTH] = std::array::from_fn(|key| class_of.get(key).map_or(0, |&c| c as u8));
    let (vectors, rest) = Arc::make_mut(keys).as_chunks_mut::<WIDTH>();
    parallel::for_chunks(vectors, 8 * STRETCH / WIDTH, |_, vectors| {
        dispatch!(Level::new(), simd => {
            let table = u8x64::from_slice(simd, &table);
            for keys in vectors {
                let classes = table.swizzle_dyn(u8x64::from_slice(simd, keys));
                keys.copy_from_slice(classes.as_slice());
            }
        })
    });
    for key in rest {
        *key = table[usize::from(*key)];
    }
}
