//! The crate's only `unsafe`: a hint to start loading memory. `docs/performance.md` has the gain.

use std::ops::Range;

const CACHE_LINE: usize = 64;

/// Starts loading `items[range]` into the cache. Any non-empty range is harmless.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], range: Range<usize>) {
    let first = items.as_ptr().wrapping_add(range.start).cast::<i8>();
    let bytes = (range.end - range.start) * size_of::<T>();
    (0..bytes.div_ceil(CACHE_LINE)).for_each(|line| fetch(first.wrapping_add(line * CACHE_LINE)));
    if bytes > align_of::<T>() {
        fetch(first.wrapping_add(bytes - 1));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn fetch(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults and changes no memory, whatever the address, and
    // every x86-64 processor has the instruction.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_address: *const i8) {}
