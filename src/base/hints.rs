//! The crate's only `unsafe`: two hints about memory, which change no result.
//! `docs/performance.md` has their gains.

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

/// Asks for huge pages under a new vector that will be written from end to end. They take
/// far fewer faults to fill, and fewer address translations to read out of order.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn on_huge_pages<T>(mut items: Vec<T>) -> Vec<T> {
    const HUGE_PAGE: usize = 2 << 20;
    let start = items.as_mut_ptr().cast::<libc::c_void>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let pages = (items.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE;
    if pages > 0 {
        // SAFETY: the range lies inside the vector's allocation, and this advice changes
        // neither its contents nor its mapping. A refusal leaves ordinary pages.
        unsafe { libc::madvise(start.byte_add(skipped), pages * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
    items
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn on_huge_pages<T>(items: Vec<T>) -> Vec<T> {
    items
}
