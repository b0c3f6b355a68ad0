//! What single x86 instructions mean to the executors.

use iced_x86::{
    CpuidFeature, Decoder, DecoderOptions, EncodingKind, Instruction, Mnemonic, OpKind, Register,
};

use crate::exec::Cause;
use crate::targets::{CodeAt, InstructionSet};

const UD2: [u8; 2] = [0x0f, 0x0b];

pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    is_trap: |bytes| bytes.starts_with(&UD2),
    show: |code| format!("`{}`", decode(code)),
    needs_alignment: |code| needs_alignment(&decode(code)),
    is_beyond_executor: |code, cause| is_beyond_executor(&decode(code), cause),
    extension: |code| extension(&decode(code)),
};

pub fn decoder(code: CodeAt<'_>) -> Decoder<'_> {
    Decoder::with_ip(code.isa.word_bits(), code.bytes, code.address, DecoderOptions::NONE)
}

pub fn decode(code: CodeAt) -> Instruction {
    decoder(code).decode()
}

pub fn has_memory_operand(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// Whether the processor faults unless the memory operand is aligned to its size.
pub fn needs_alignment(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    match instruction.mnemonic() {
        _ if instruction.memory_size().size() < 16 || !has_memory_operand(instruction) => false,
        Movups | Movupd | Movdqu | Lddqu | Pcmpestri | Pcmpestrm | Pcmpistri | Pcmpistrm => false,
        Vmovaps | Vmovapd | Vmovdqa | Vmovdqa32 | Vmovdqa64 => true,
        _ => {
            instruction.encoding() == EncodingKind::Legacy && instruction.memory_size().size() == 16
        }
    }
}

/// Whether no other thread can write between the instruction's read and its write.
pub fn is_locked(instruction: &Instruction) -> bool {
    instruction.has_lock_prefix()
        || (instruction.mnemonic() == Mnemonic::Xchg && has_memory_operand(instruction))
}

pub fn is_barrier(instruction: &Instruction) -> bool {
    is_locked(instruction) || instruction.mnemonic() == Mnemonic::Mfence
}

/// Whether a fault of this instruction shows only that the executor lacks something: the
/// instruction's extension, or thread-local storage.
fn is_beyond_executor(instruction: &Instruction, cause: Cause) -> bool {
    is_thread_local(instruction) || (cause == Cause::Instruction && !is_baseline(instruction))
}

pub fn is_thread_local(instruction: &Instruction) -> bool {
    matches!(instruction.segment_prefix(), Register::FS | Register::GS)
}

pub fn is_x87(instruction: &Instruction) -> bool {
    use CpuidFeature::*;
    matches!(instruction.cpuid_features(), [FPU | FPU287 | FPU387, ..])
}

/// Whether the instruction is invalid everywhere, or else belongs to every x86-64 processor.
pub fn is_baseline(instruction: &Instruction) -> bool {
    use CpuidFeature::*;
    instruction.cpuid_features().iter().all(|feature| {
        matches!(
            feature,
            INTEL8086
                | INTEL186
                | INTEL286
                | INTEL386
                | INTEL486
                | X64
                | CMOV
                | CX8
                | FPU
                | FPU287
                | FPU387
                | MULTIBYTENOP
                | SSE
                | SSE2
        )
    })
}

/// Whether unicorn computes this instruction as the processor does, given the help that
/// `repairs` gives it. The list of extensions is of those that have been tried.
pub fn unicorn_is_fit_for(instruction: &Instruction) -> bool {
    use CpuidFeature::*;
    let is_tried = |feature: &CpuidFeature| {
        matches!(
            feature,
            SSE3 | SSSE3
                | SSE4_1
                | SSE4_2
                | POPCNT
                | LZCNT
                | BMI1
                | BMI2
                | MOVBE
                | CMPXCHG16B
                | CET_IBT
                | FPU
                | CMOV
        )
    };
    (is_baseline(instruction) || instruction.cpuid_features().iter().all(is_tried))
        && !is_miscomputed(instruction)
}

/// Whether unicorn gets the instruction wrong, though it has its extension.
pub fn is_miscomputed(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Blsi | Bzhi | Bextr | Dpps | Dppd => true,
        Pcmpestri | Pcmpestri64 | Pcmpestrm | Pcmpestrm64 | Pcmpistri | Pcmpistrm => true,
        Neg => instruction.has_lock_prefix(),
        Pdep => instruction.op0_register().is_gpr32(),
        Cmpxchg => instruction.op0_kind() == OpKind::Register,
        Rorx => instruction.is_ip_rel_memory_operand(),
        Shld | Shrd => {
            instruction.is_ip_rel_memory_operand() && instruction.op2_kind() == OpKind::Immediate8
        }
        Phaddw | Phaddd | Phaddsw | Phsubw | Phsubd | Phsubsw => {
            instruction.op1_kind() == OpKind::Register
                && instruction.op0_register() == instruction.op1_register()
        }
        _ => false,
    }
}

/// The extension that the instruction belongs to, or else the instruction itself.
fn extension(instruction: &Instruction) -> Option<String> {
    if instruction.is_invalid() {
        return None;
    }
    if is_thread_local(instruction) {
        return Some("thread-local storage".to_owned());
    }
    let mnemonic = format!("`{:?}`", instruction.mnemonic()).to_lowercase();
    let extension = match instruction.cpuid_features().last()? {
        _ if is_baseline(instruction) => return Some(mnemonic),
        // Code for AVX2 is mostly made of AVX instructions.
        CpuidFeature::AVX | CpuidFeature::AVX2 => "AVX or AVX2".to_owned(),
        feature => format!("{feature:?}").replace("SSE4_", "SSE4."),
    };
    Some(match extension.strip_prefix("AVX512") {
        Some("F" | "VL" | "BW" | "DQ" | "CD") => "AVX-512".to_owned(),
        Some(part) => format!("AVX-512 {}", part.trim_start_matches('_')),
        None if is_miscomputed(instruction) => format!("{extension}'s {mnemonic}"),
        None => extension,
    })
}
