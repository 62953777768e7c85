//! Wide vector instructions in a default build.

/// Runs `work` as compiled for AVX2, if the processor has that. The bits are the same either way.
///
/// Only what is inlined is compiled twice, so the closure must be marked `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return fearless_simd::Simd::vectorize(avx2, work);
    }
    work()
}
