//! The crate's only `unsafe`: two kinds of hint about memory, which change no result.
//! `docs/performance.md` has their gains.

use std::ops::Range;

const CACHE_LINE: usize = 64;

/// Starts loading `items[range]` into the cache. Any non-empty range is harmless.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], range: Range<usize>) {
    let first = items.as_ptr().wrapping_add(range.start).cast::<i8>();
    let bytes = (range.end - range.start) * size_of::<T>();
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        fetch(first.wrapping_add(line * CACHE_LINE), true);
    }
    if bytes > align_of::<T>() {
        fetch(first.wrapping_add(bytes - 1), true);
    }
}

/// The same for a stretch of a long sweep, which is read once and should not stay in the cache.
#[inline(always)]
pub(crate) fn prefetch_once<T>(items: &[T], range: Range<usize>) {
    for at in range.step_by((CACHE_LINE / size_of::<T>().max(1)).max(1)) {
        fetch(items.as_ptr().wrapping_add(at).cast(), false);
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn fetch(address: *const i8, is_kept: bool) {
    use std::arch::x86_64::{_MM_HINT_NTA, _MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults and changes no memory, whatever the address, and
    // every x86-64 processor has the instruction.
    unsafe {
        if is_kept {
            _mm_prefetch::<_MM_HINT_T0>(address)
        } else {
            _mm_prefetch::<_MM_HINT_NTA>(address)
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_address: *const i8, _is_kept: bool) {}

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
