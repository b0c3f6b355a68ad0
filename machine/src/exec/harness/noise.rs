//! What fills the registers and stack that a calling convention leaves open.

use std::sync::LazyLock;

use crate::address_space::PAGE;

/// Noise repeats after this many bytes, a divisor of 2^16.
const PERIOD: usize = 32 << 10;

/// Random bytes and their complement. A seed only chooses where to start, so it costs nothing.
static TABLES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let mut table = vec![0; PERIOD + PAGE as usize];
    fastrand::Rng::with_seed(0).fill(&mut table);
    let complement = table.iter().map(|byte| !byte).collect();
    [table, complement]
});

#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    start: u16,
    inverted: bool,
}

impl Noise {
    /// The two polarities of a seed differ in every bit, so code that depends on a single open bit
    /// goes wrong under one of them.
    pub fn new(seed: u64, inverted: bool) -> Self {
        Self { start: fastrand::Rng::with_seed(seed).u16(..), inverted }
    }

    /// The same noise, moved so that its position 0 comes at `position`.
    pub fn starting_at(self, position: u64) -> Self {
        Self { start: self.start.wrapping_sub(position as u16), ..self }
    }

    /// A page's worth of noise, which depends on `position`.
    pub fn bytes(self, position: u64) -> &'static [u8; PAGE as usize] {
        let start = (usize::from(self.start) + position as usize) % PERIOD;
        let rest = &TABLES[usize::from(self.inverted)][start..];
        rest.first_chunk().expect("the table extends a page beyond its period")
    }

    pub fn word(self, position: u64) -> u64 {
        u64::from_le_bytes(self.bytes(position).as_chunks().0[0])
    }

    /// The register contents at the start of a call, for `epoch` 0, and after each call it makes.
    pub fn registers(self, epoch: u64) -> RegisterNoise {
        // The stack in use has the positions near 0.
        RegisterNoise(self.bytes(PAGE + epoch % 15 * 1000))
    }
}

#[derive(Clone, Copy)]
pub struct RegisterNoise(&'static [u8; PAGE as usize]);

impl RegisterNoise {
    pub fn vector(self, register: u8) -> u128 {
        u128::from_le_bytes(self.0.as_chunks().0[usize::from(register)])
    }

    pub fn int(self, register: u8) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[64 + usize::from(register)])
    }

    pub fn flags(self) -> u64 {
        self.int(32)
    }

    /// What a callee leaves on the stack.
    pub fn stack(self) -> &'static [u8] {
        &self.0[1024..]
    }
}
