//! Tells whether the end of `--time` cut off a compiler that hangs, or one that was at work.
//!
//! Every timed run ends in the middle of something, and a busy machine can make any wait long. So
//! what counts is the compiler's *silence*: the time that it computes or sleeps without a message or
//! a result. A batch that is cut off has *stalled* if it has had much more of that than any batch
//! that ended.

use std::time::Duration;

use phidiff_backends::subprocess::Silence;

/// No shorter silence is a stall.
const LEAST_STALL: Duration = Duration::from_millis(1500);
/// A batch may be four times as long as those before it, and its cases larger.
const TIMES_USUAL: u32 = 6;

pub struct StallDetector {
    least: Duration,
    /// The most silence in a batch that ended.
    usual: Duration,
    /// The most in one that was cut off.
    cut_off: Duration,
}

impl StallDetector {
    /// The wait for a hang that is known says nothing new. It is under half of the time `limit`, or
    /// a gate could not have replayed the hang's case and then waited for it again.
    pub fn new(limit: Option<Duration>, knows_a_hang: bool) -> Self {
        let excused = limit.filter(|_| knows_a_hang).unwrap_or_default() / 2;
        Self { least: LEAST_STALL.max(excused), usual: Duration::ZERO, cut_off: Duration::ZERO }
    }

    pub fn batch_ended(&mut self, silence: Silence) {
        self.usual = self.usual.max(silence.longest_broken).max(silence.unbroken);
    }

    pub fn batch_was_cut_off(&mut self, silence: Silence) {
        self.cut_off = self.cut_off.max(silence.unbroken);
    }

    pub fn is_stalled(&self) -> bool {
        self.cut_off > self.least.max(TIMES_USUAL * self.usual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_stalled(knows_a_hang: bool, usual: u64, last: u64) -> bool {
        let mut detector = StallDetector::new(Some(Duration::from_secs(60)), knows_a_hang);
        let millis = Duration::from_millis;
        detector.batch_ended(Silence { longest_broken: millis(usual), unbroken: Duration::ZERO });
        detector.batch_was_cut_off(Silence { longest_broken: millis(0), unbroken: millis(last) });
        detector.is_stalled()
    }

    #[test]
    fn only_an_unusual_silence_that_no_known_hang_explains_is_a_stall() {
        assert!(is_stalled(false, 100, 5000));
        assert!(!is_stalled(false, 0, 1000));
        assert!(!is_stalled(false, 2000, 5000));
        assert!(!is_stalled(true, 100, 5000));
        assert!(is_stalled(true, 100, 40_000));
    }
}
