//! Checks a frame against the machine instructions that use it.

use iced_x86::{InstructionInfoFactory, Mnemonic};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Violation, ViolationSet, from_iced, really_written};
use crate::emit::Translator;
use crate::frame::STACK_ALIGN;
use crate::mir::{BlockId, Op, Register, RegisterSet, Var};

pub fn check(translator: Translator) -> ViolationSet {
    let (mut pushed, mut depth) = (RegisterSet::new(), 4);
    translator.prologue(|concrete| match concrete.instruction() {
        push if push.mnemonic() == Mnemonic::Push => {
            pushed.extend(from_iced(push.op0_register()));
            depth += 4;
        }
        sub if sub.mnemonic() == Mnemonic::Sub => depth += sub.immediate(1) as u32,
        _ => {}
    });

    let mut found = ViolationSet::new();
    let mut factory = InstructionInfoFactory::new();
    for inst in translator.function.insts.iter().filter(|inst| inst.op != Op::Return) {
        translator.translate(inst, |concrete| {
            let instruction = concrete.instruction();
            let mnemonic = instruction.mnemonic();
            let written = really_written(&mut factory, &instruction);
            if !(written & Register::PRESERVED).is_subset(pushed) {
                found |= Violation::UnsavedRegister;
            }
            if mnemonic == Mnemonic::Call && !depth.is_multiple_of(STACK_ALIGN) {
                found |= Violation::MisalignedCall;
            }
            if mnemonic == Mnemonic::Lea && written.contains(translator.frame.base) {
                found |= Violation::MovingFrameBase;
            }
        });
    }
    found.extend(check_slots(translator).err());
    found
}

/// Two variables may share a word only if each is named in one block, and not in the same one.
fn check_slots(Translator { function, frame }: Translator) -> Result<(), Violation> {
    let mut only_blocks = FxHashMap::<Var, Option<BlockId>>::default();
    for block in function.blocks.keys() {
        let mut note = |var| {
            if function.vars[var].register.is_none() {
                let only = only_blocks.entry(var).or_insert(Some(block));
                *only = only.filter(|only| *only == block);
            }
        };
        for inst in function.block_insts(block) {
            inst.for_each_read(function, &mut note);
            inst.written().into_iter().for_each(&mut note);
        }
    }
    let mut claims = FxHashSet::default();
    for (var, only) in only_blocks {
        let mut words =
            (frame.slot(var)..).step_by(4).take(function.vars[var].class.slot_size() as usize / 4);
        if !words.all(|word| claims.insert((word, only))) {
            return Err(Violation::SharedSlot);
        }
    }
    let clashes =
        claims.iter().any(|(word, only)| only.is_some() && claims.contains(&(*word, None)));
    if clashes { Err(Violation::SharedSlot) } else { Ok(()) }
}
