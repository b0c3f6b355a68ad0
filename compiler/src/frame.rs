//! The stack frame. From `esp` upwards it holds the arguments of calls, the slots that blocks
//! share, the other slots, the merged allocas, padding, the saved registers and the return address.

use cranelift_entity::EntityRef;

use crate::allocate::{Allocation, UsageTable};
use crate::mir::{Function, Need, Register, RegisterSet, Var};
use crate::{Fault, FaultSet};

pub const STACK_ALIGN: u32 = 16;

/// Its offsets count from its bottom, which is where the prologue leaves `esp`.
pub struct Frame {
    /// Whether `ebp` points at its saved self, so that `esp` is free to move.
    pub has_frame_pointer: bool,
    /// The register that slots are addressed from.
    pub base: Register,
    /// The preserved registers that the prologue pushes, besides the frame pointer.
    pub saved: RegisterSet,
    /// What the prologue subtracts from `esp`.
    pub size: u32,
    pub allocas: u32,
    slots: Vec<u32>,
}

impl Frame {
    pub fn new(
        function: &Function,
        usages: &UsageTable,
        used: Allocation,
        faults: FaultSet,
    ) -> Self {
        let needs = function.frame;
        let narrow =
            if faults.contains(Fault::CalleeSavedLost) { RegisterSet::new() } else { used.narrow };
        let has_frame_pointer = needs.dynamic_align.is_some();
        let stays_on_esp = needs
            .dynamic_align
            .is_none_or(|align| align > STACK_ALIGN && faults.contains(Fault::OveralignedAlloca));
        let mut frame = Self {
            has_frame_pointer,
            base: if stays_on_esp { Register::Esp } else { Register::Ebp },
            saved: (used.wide | narrow) & Register::PRESERVED,
            size: 0,
            allocas: 0,
            slots: vec![0; function.vars.len()],
        };
        let outgoing = needs.outgoing_bytes.unwrap_or(0);
        let slot_bytes =
            frame.place_slots(function, usages, outgoing).next_multiple_of(STACK_ALIGN);
        frame.allocas = outgoing + slot_bytes;
        let locals = slot_bytes + needs.alloca_bytes;
        if locals > 0 || needs.outgoing_bytes.is_some() || has_frame_pointer {
            let pushed = frame.pushed_bytes();
            frame.size = outgoing + (locals + pushed).next_multiple_of(STACK_ALIGN) - pushed;
        }
        for (var, data) in &function.vars {
            if let Need::Argument(offset) = data.need {
                frame.slots[var.index()] = frame.size + frame.pushed_bytes() + offset;
            }
        }
        frame
    }

    /// Gives slots from `start` upwards, and returns how many bytes they take. The values that stay
    /// within one block share their area with those of all other blocks.
    fn place_slots(&mut self, function: &Function, usages: &UsageTable, start: u32) -> u32 {
        let mut take = |var: Var, end: &mut u32| {
            let size = function.vars[var].class.slot_size();
            let offset = end.next_multiple_of(size);
            self.slots[var.index()] = start + offset;
            *end = offset + size;
        };
        let mut block_ends = vec![0; function.blocks.len()];
        let mut lasting = Vec::with_capacity(function.vars.len() / 2);
        for (var, data) in &function.vars {
            if data.register.is_none() && matches!(data.need, Need::Value | Need::Slot) {
                match usages.only_block(var) {
                    Some(block) => take(var, &mut block_ends[block.index()]),
                    None => lasting.push(var),
                }
            }
        }
        let mut end = block_ends.into_iter().max().unwrap_or(0);
        lasting.into_iter().for_each(|var| take(var, &mut end));
        end
    }

    /// The return address and the saved registers.
    pub fn pushed_bytes(&self) -> u32 {
        4 * (1 + self.saved.len() as u32 + u32::from(self.has_frame_pointer))
    }

    pub fn slot(&self, var: Var) -> u32 {
        self.slots[var.index()]
    }

    /// An offset from the bottom of the frame as a displacement from [`Self::base`].
    pub fn displacement(&self, offset: u32) -> i32 {
        let below_base =
            if self.base == Register::Ebp { self.size + 4 * self.saved.len() as u32 } else { 0 };
        offset.wrapping_sub(below_base) as i32
    }
}
