//! The optional instructions that this processor can run.

macro_rules! has {
    ($($feature:tt),*) => {{
        #[cfg(target_arch = "x86_64")]
        return $(std::arch::is_x86_feature_detected!($feature))&&*;
        #[cfg(not(target_arch = "x86_64"))]
        return false;
    }};
}

/// AVX2, and the extensions that came with it.
pub fn has_avx2() -> bool {
    has!("avx2", "fma", "bmi1", "bmi2", "lzcnt")
}

pub fn has_avx512() -> bool {
    has!("avx512vl", "avx512bw", "avx512dq", "avx512cd")
}
