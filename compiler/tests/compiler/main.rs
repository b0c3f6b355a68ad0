//! The compiler through its public interface. What its code computes is tested by fuzzing.

mod checkers;
mod interface;
mod link;
mod optimisations;
mod subzero;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
use phidiff_compiler::{Options, compile};
use phidiff_ir::Module;

const OM1: &str = "-Om1 --phi-edge-split=0";
const O2: &str = "-O2 --phi-edge-split=0";
const O2_SPLIT: &str = "-O2 --phi-edge-split=1";

fn module(text: &str) -> Module {
    let parsed = phidiff_ir::parse(text).unwrap();
    assert!(parsed.skipped.is_empty(), "{}", parsed.skipped[0].diagnostic);
    parsed.case.module
}

fn options(flags: &str) -> Options {
    flags.parse().unwrap()
}

/// The machine code of a module's one function.
fn decode(text: &str, options: Options) -> Vec<Instruction> {
    let object = compile(&module(text), &options).unwrap();
    Decoder::new(32, &object.sections[0].bytes, DecoderOptions::NONE).into_iter().collect()
}

fn code(text: &str, flags: &str) -> Vec<Instruction> {
    decode(text, options(flags))
}

fn count(code: &[Instruction], mnemonic: Mnemonic) -> usize {
    code.iter().filter(|instruction| instruction.mnemonic() == mnemonic).count()
}

/// The first instruction with this mnemonic, and all after it.
fn from(code: &[Instruction], mnemonic: Mnemonic) -> &[Instruction] {
    let start = code.iter().position(|instruction| instruction.mnemonic() == mnemonic);
    &code[start.unwrap_or_else(|| panic!("there is no {mnemonic:?}"))..]
}

fn is_conditional_jump(instruction: &Instruction) -> bool {
    instruction.is_jcc_short_or_near()
}
