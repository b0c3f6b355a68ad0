//! Decisions, read from a string of bytes.
//!
//! A decision takes a fixed number of bytes, so a mutation disturbs little of what follows. Once
//! the bytes run out, every chance fails and every pick takes the first option.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;

/// A probability, in hundredths.
pub type Percent = u32;

pub struct Choices<'bytes>(pub Unstructured<'bytes>);

impl Choices<'_> {
    pub fn is_exhausted(&self) -> bool {
        self.0.is_empty()
    }

    fn next<const N: usize>(&mut self) -> [u8; N] {
        self.0
            .bytes(N.min(self.0.len()))
            .ok()
            .and_then(|bytes| bytes.try_into().ok())
            .unwrap_or([0; N])
    }

    pub fn chance(&mut self, percent: Percent) -> bool {
        (255 - u32::from(self.next::<1>()[0])) * 100 < percent * 256
    }

    pub fn flip(&mut self) -> bool {
        self.chance(50)
    }

    /// A number below `count`, which is from 1 to 65,536.
    pub fn below(&mut self, count: usize) -> usize {
        if count <= 32 {
            (usize::from(self.next::<1>()[0]) * count) >> 8
        } else {
            (usize::from(u16::from_le_bytes(self.next())) * count) >> 16
        }
    }

    pub fn up_to(&mut self, most: u32) -> u32 {
        self.below(most as usize + 1) as u32
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end().saturating_sub(*range.start()) + 1)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// One of `options`, in proportion to its weight. Some weight must be above zero.
    pub fn weighted<T: Copy>(&mut self, options: &[(T, u32)]) -> T {
        let total: u32 = options.iter().map(|(_, weight)| weight).sum();
        let mut ticket = self.below(total as usize) as u32;
        for (option, weight) in options {
            match ticket.checked_sub(*weight) {
                Some(rest) => ticket = rest,
                None => return *option,
            }
        }
        options[0].0
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, last - self.below(last + 1));
        }
    }

    /// The two, in either order.
    pub fn either_order<T>(&mut self, first: T, second: T) -> (T, T) {
        if self.flip() { (second, first) } else { (first, second) }
    }

    /// Uniform bits, `width` of them.
    pub fn bits(&mut self, width: u32) -> u128 {
        let bits = match width {
            ..=16 => u16::from_le_bytes(self.next()).into(),
            17..=32 => u32::from_le_bytes(self.next()).into(),
            33..=64 => u64::from_le_bytes(self.next()).into(),
            _ => u128::from_le_bytes(self.next()),
        };
        bits & low_bits(width)
    }
}

/// A mask of `width` bits, from 0 to 128.
pub fn low_bits(width: u32) -> u128 {
    u128::MAX.checked_shr(128 - width).unwrap_or(0)
}
