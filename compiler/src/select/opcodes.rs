//! The encodings of the integer operations, for bytes, halves and words.

use iced_x86::Code::{self, *};
use phidiff_ir::BinaryOp;

use crate::mir::Role;

/// The forms of a two-operand arithmetic instruction.
pub struct Alu {
    pub role: Role,
    pub into_register: [Code; 3],
    pub into_memory: [Code; 3],
    pub with_immediate: [Code; 3],
    /// For a word and a sign-extended byte.
    pub with_short_immediate: Code,
}

pub const ADD: Alu = Alu {
    role: Role::Modify,
    into_register: [Add_r8_rm8, Add_r16_rm16, Add_r32_rm32],
    into_memory: [Add_rm8_r8, Add_rm16_r16, Add_rm32_r32],
    with_immediate: [Add_rm8_imm8, Add_rm16_imm16, Add_rm32_imm32],
    with_short_immediate: Add_rm32_imm8,
};

pub const ADC: Alu = Alu {
    role: Role::Modify,
    into_register: [Adc_r8_rm8, Adc_r16_rm16, Adc_r32_rm32],
    into_memory: [Adc_rm8_r8, Adc_rm16_r16, Adc_rm32_r32],
    with_immediate: [Adc_rm8_imm8, Adc_rm16_imm16, Adc_rm32_imm32],
    with_short_immediate: Adc_rm32_imm8,
};

pub const SUB: Alu = Alu {
    role: Role::Modify,
    into_register: [Sub_r8_rm8, Sub_r16_rm16, Sub_r32_rm32],
    into_memory: [Sub_rm8_r8, Sub_rm16_r16, Sub_rm32_r32],
    with_immediate: [Sub_rm8_imm8, Sub_rm16_imm16, Sub_rm32_imm32],
    with_short_immediate: Sub_rm32_imm8,
};

pub const SBB: Alu = Alu {
    role: Role::Modify,
    into_register: [Sbb_r8_rm8, Sbb_r16_rm16, Sbb_r32_rm32],
    into_memory: [Sbb_rm8_r8, Sbb_rm16_r16, Sbb_rm32_r32],
    with_immediate: [Sbb_rm8_imm8, Sbb_rm16_imm16, Sbb_rm32_imm32],
    with_short_immediate: Sbb_rm32_imm8,
};

pub const AND: Alu = Alu {
    role: Role::Modify,
    into_register: [And_r8_rm8, And_r16_rm16, And_r32_rm32],
    into_memory: [And_rm8_r8, And_rm16_r16, And_rm32_r32],
    with_immediate: [And_rm8_imm8, And_rm16_imm16, And_rm32_imm32],
    with_short_immediate: And_rm32_imm8,
};

pub const OR: Alu = Alu {
    role: Role::Modify,
    into_register: [Or_r8_rm8, Or_r16_rm16, Or_r32_rm32],
    into_memory: [Or_rm8_r8, Or_rm16_r16, Or_rm32_r32],
    with_immediate: [Or_rm8_imm8, Or_rm16_imm16, Or_rm32_imm32],
    with_short_immediate: Or_rm32_imm8,
};

pub const XOR: Alu = Alu {
    role: Role::Modify,
    into_register: [Xor_r8_rm8, Xor_r16_rm16, Xor_r32_rm32],
    into_memory: [Xor_rm8_r8, Xor_rm16_r16, Xor_rm32_r32],
    with_immediate: [Xor_rm8_imm8, Xor_rm16_imm16, Xor_rm32_imm32],
    with_short_immediate: Xor_rm32_imm8,
};

pub const CMP: Alu = Alu {
    role: Role::Read,
    into_register: [Cmp_r8_rm8, Cmp_r16_rm16, Cmp_r32_rm32],
    into_memory: [Cmp_rm8_r8, Cmp_rm16_r16, Cmp_rm32_r32],
    with_immediate: [Cmp_rm8_imm8, Cmp_rm16_imm16, Cmp_rm32_imm32],
    with_short_immediate: Cmp_rm32_imm8,
};

/// The instruction for an operation, then the one for the high half of an `i64`.
pub fn alu_pair(op: BinaryOp) -> [&'static Alu; 2] {
    match op {
        BinaryOp::Add => [&ADD, &ADC],
        BinaryOp::Sub => [&SUB, &SBB],
        BinaryOp::And => [&AND, &AND],
        BinaryOp::Or => [&OR, &OR],
        BinaryOp::Xor => [&XOR, &XOR],
        _ => unreachable!("the operation has a pattern of its own"),
    }
}

pub fn shift_by_constant(op: BinaryOp) -> [Code; 3] {
    match op {
        BinaryOp::Shl => [Shl_rm8_imm8, Shl_rm16_imm8, Shl_rm32_imm8],
        BinaryOp::LShr => [Shr_rm8_imm8, Shr_rm16_imm8, Shr_rm32_imm8],
        _ => [Sar_rm8_imm8, Sar_rm16_imm8, Sar_rm32_imm8],
    }
}

pub fn shift_by_cl(op: BinaryOp) -> [Code; 3] {
    match op {
        BinaryOp::Shl => [Shl_rm8_CL, Shl_rm16_CL, Shl_rm32_CL],
        BinaryOp::LShr => [Shr_rm8_CL, Shr_rm16_CL, Shr_rm32_CL],
        _ => [Sar_rm8_CL, Sar_rm16_CL, Sar_rm32_CL],
    }
}
