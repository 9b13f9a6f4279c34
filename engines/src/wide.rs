//! What plain loops need of the processor: its widest vectors, gathers, and prefetching.

/// Runs `work`, which must be inlined to gain anything, with AVX2 if there is any.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn with_wide_vectors<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// Intel's servers from Sapphire Rapids on. AMD's gathers are microcoded, and on earlier Intel cores
/// the fix for the Downfall flaw slows them.
#[cfg(target_arch = "x86_64")]
pub(crate) fn has_fast_gathers() -> bool {
    // In a virtual machine, each `cpuid` goes to the hypervisor.
    static IS_INTEL: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu");
    *IS_INTEL && is_x86_feature_detected!("avx512fp16")
}

/// Asks for the cache lines of `value`, and does not wait for them.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    for offset in (0..size_of::<T>()).step_by(64) {
        prefetch_line(std::ptr::from_ref(value).cast::<u8>().wrapping_add(offset));
    }
}

/// Asks the first-level cache for the line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub(crate) fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither faults nor changes memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch neither faults nor changes memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    #[cfg(target_arch = "arm")]
    // SAFETY: likewise.
    unsafe {
        std::arch::asm!("pld [{}]", in(reg) address, options(nostack, readonly));
    }
}
