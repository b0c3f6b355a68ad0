//! Copies registers into and out of unicorn, a batch at a time.

use std::ffi::c_void;

use unicorn_engine::{uc_error, uc_reg_read_batch, uc_reg_write_batch};

use super::Uc;
use crate::exec::harness::registers::Registers;
use crate::targets::Isa;

/// unicorn's registers, each with a cell that is wide enough for any of them.
pub struct Transfer {
    isa: &'static Isa,
    /// The vector registers, the integer ones, the status registers and the program counter.
    ids: Vec<i32>,
    cells: Vec<u128>,
    /// How many of them are written as well as read.
    given: usize,
}

/// More than any target's registers.
const MOST: usize = 72;

impl Transfer {
    pub fn new(isa: &'static Isa) -> Self {
        let model = &isa.unicorn;
        let vectors = (0..isa.vectors.0).map(|index| model.first_vector + i32::from(index));
        let ints = (0..isa.int_names.len() as u8).map(model.int_register);
        let mut ids: Vec<_> = vectors.chain(ints).collect();
        let given = ids.len() + model.status.written;
        ids.extend(model.status.ids);
        ids.push(model.program_counter);
        assert!(ids.len() <= MOST);
        Self { isa, cells: vec![0; ids.len()], ids, given }
    }

    fn parts(&mut self) -> (&mut [u128], &mut [u128], &mut [u128]) {
        let (vectors, rest) = self.cells.split_at_mut(self.isa.vectors.0.into());
        let (ints, extras) = rest.split_at_mut(self.isa.int_names.len());
        (vectors, ints, extras)
    }

    fn pointers(&mut self) -> [*mut c_void; MOST] {
        let first = self.cells.as_mut_ptr();
        std::array::from_fn(|index| first.wrapping_add(index).cast())
    }

    pub fn give(&mut self, unicorn: &Uc, registers: &Registers) {
        let write_status = self.isa.unicorn.status.write;
        let (vectors, ints, extras) = self.parts();
        vectors.copy_from_slice(&registers.vectors[..vectors.len()]);
        ints.iter_mut().zip(registers.ints).for_each(|(cell, int)| *cell = int.into());
        write_status(registers, extras);
        let (pointers, count) = (self.pointers(), self.given as i32);
        // SAFETY: each of the first `count` pointers leads to a cell that is wide enough.
        let status = unsafe {
            uc_reg_write_batch(unicorn.get_handle(), self.ids.as_ptr(), pointers.as_ptr(), count)
        };
        assert_eq!(status, uc_error::OK, "unicorn knows the target's registers");
    }

    pub fn take(&mut self, unicorn: &Uc, registers: &mut Registers) {
        self.cells.fill(0);
        let (mut pointers, count) = (self.pointers(), self.ids.len() as i32);
        // SAFETY: as in `give`.
        let status = unsafe {
            uc_reg_read_batch(unicorn.get_handle(), self.ids.as_ptr(), pointers.as_mut_ptr(), count)
        };
        assert_eq!(status, uc_error::OK, "unicorn knows the target's registers");
        let read_status = self.isa.unicorn.status.read;
        let (vectors, ints, extras) = self.parts();
        registers.vectors[..vectors.len()].copy_from_slice(vectors);
        registers.ints.iter_mut().zip(ints).for_each(|(int, cell)| *int = *cell as u64);
        registers.pc = extras[extras.len() - 1] as u64;
        read_status(extras, registers);
    }
}
