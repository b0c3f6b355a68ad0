//! Another thread's one write, made at a chosen moment of a run.
//!
//! The write can be seen only through its cell, so the moments that matter are those just before
//! each access to that cell. An atomic instruction offers one, before its read.

use std::ops::Range;

use crate::exec::GuestMemory;

#[derive(Clone, Copy, Debug)]
pub struct RivalWrite {
    pub address: u64,
    pub size: usize,
    pub value: u128,
    /// Counted from 0. `None` only counts the moments.
    pub moment: Option<usize>,
}

#[derive(Clone, Copy)]
struct CellAccess {
    pc: u64,
    is_write: bool,
    end: u64,
}

pub struct RivalThread {
    write: RivalWrite,
    /// How many moments have passed.
    pub moments: usize,
    last: Option<CellAccess>,
}

impl RivalThread {
    pub fn new(write: RivalWrite) -> Self {
        Self { write, moments: 0, last: None }
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.write);
    }

    pub fn before_access(
        &mut self,
        memory: &GuestMemory,
        pc: u64,
        is_write: bool,
        bytes: Range<u64>,
        is_locked: impl FnOnce() -> bool,
    ) {
        let RivalWrite { address, size, value, moment } = self.write;
        if bytes.end <= address {
            return;
        }
        let last = self.last.replace(CellAccess { pc, is_write, end: bytes.end });
        // unicorn makes a 16-byte access in two halves.
        let is_inside_atomic = last.filter(|last| last.pc == pc).is_some_and(|last| {
            if last.is_write == is_write {
                last.end == bytes.start
            } else {
                is_write && is_locked()
            }
        });
        if is_inside_atomic {
            return;
        }
        if moment == Some(self.moments) {
            memory.store(address, size, value).expect("the cell is in a global");
        }
        self.moments += 1;
    }
}
