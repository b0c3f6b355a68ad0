//! What the benchmarks share.

use anyhow::Result;
use rustix::process::{WaitOptions, wait};

/// The result of `work`, and the CPU-seconds of all the processes that it started.
pub fn children_cpu<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let ticks = || -> Result<f64> {
        let stat = std::fs::read_to_string("/proc/self/stat")?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        // cutime and cstime.
        fields.skip(13).take(2).map(|field| Ok(field.parse::<f64>()?)).sum()
    };
    let before = ticks()?;
    let result = work()?;
    while wait(WaitOptions::empty()).is_ok() {}
    Ok((result, (ticks()? - before) / rustix::param::clock_ticks_per_second() as f64))
}
