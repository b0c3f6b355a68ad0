//! Copies registers into and out of unicorn, a batch at a time.

use std::ffi::c_void;

use unicorn_engine::{RegisterX86, uc_error, uc_reg_read_batch, uc_reg_write_batch};

use super::Uc;
use crate::exec::registers::{Registers, X86_FIXED_FLAGS, x86_modes};
use crate::exec::x87::X87;
use crate::targets::Isa;

/// unicorn's registers, each with a cell that is wide enough for any of them.
pub struct Transfer {
    isa: &'static Isa,
    /// The vector registers, the integer ones, those that [`Extra`] numbers, the modes if
    /// one register holds them, and the program counter.
    ids: Vec<i32>,
    cells: Vec<u128>,
    /// How many of them are written as well as read.
    given: usize,
}

/// The registers that follow the numbered ones. A target has the first so many.
#[derive(Clone, Copy)]
enum Extra {
    Flags,
    X87Status,
    X87Tags,
    X87Top,
    X87Control,
    Mxcsr,
}

const X86_EXTRAS: [RegisterX86; 5] = {
    use RegisterX86::*;
    [FPSW, FPTAG, ST0, FPCW, MXCSR]
};

/// More than any target's registers.
const MOST: usize = 72;

impl Transfer {
    pub fn new(isa: &'static Isa) -> Self {
        let model = &isa.unicorn;
        let vectors = (0..isa.vectors.0).map(|index| model.first_vector + i32::from(index));
        let ints = (0..isa.int_names.len() as u8).map(model.int_register);
        let mut ids: Vec<_> = vectors.chain(ints).chain(model.flags).collect();
        let mut given = ids.len();
        if isa.is_x86() {
            given += Extra::X87Top as usize;
            ids.extend(X86_EXTRAS.map(|register| register as i32));
        }
        ids.extend(model.modes);
        ids.push(model.program_counter);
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
        let is_x86 = self.isa.is_x86();
        let (vectors, ints, extras) = self.parts();
        vectors.copy_from_slice(&registers.vectors[..vectors.len()]);
        ints.iter_mut().zip(registers.ints).for_each(|(cell, int)| *cell = int.into());
        extras[Extra::Flags as usize] = registers.flags.into();
        if is_x86 {
            extras[Extra::Flags as usize] |= u128::from(X86_FIXED_FLAGS);
            extras[Extra::X87Status as usize] = registers.x87.status().into();
            extras[Extra::X87Tags as usize] = 0xffff >> (2 * registers.x87.depth);
            extras[Extra::X87Top as usize] = registers.x87.top;
        }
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
        let (is_x86, has_modes) = (self.isa.is_x86(), self.isa.unicorn.modes.is_some());
        let (vectors, ints, extras) = self.parts();
        registers.vectors[..vectors.len()].copy_from_slice(vectors);
        registers.ints.iter_mut().zip(ints).for_each(|(int, cell)| *int = *cell as u64);
        registers.pc = extras[extras.len() - 1] as u64;
        if has_modes {
            registers.modes = extras[extras.len() - 2] as u64;
        }
        if is_x86 {
            let extra = |extra: Extra| extras[extra as usize];
            let is_used = |register: &u8| extra(Extra::X87Tags) >> (2 * register) & 3 != 3;
            let in_use = (0..8).filter(is_used).fold(0, |set, register| set | 1 << register);
            registers.x87 =
                X87::observed(extra(Extra::X87Status) as u16, in_use, extra(Extra::X87Top));
            let (control, mxcsr) = (extra(Extra::X87Control) as u16, extra(Extra::Mxcsr) as u32);
            registers.modes = x86_modes(control, mxcsr, extra(Extra::Flags) as u64);
        }
    }
}
