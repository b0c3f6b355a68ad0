//! x86-32: the System V i386 convention, with the stack aligned to 16 at calls.

use object::Architecture;
use object::elf::*;
use phidiff_ir::{Scalar, Target, Type};

use super::{unicorn, x86_64};
use crate::Abi;
use crate::targets::{Cursor, ElfModel, Fixup, FixupError, Isa, Placement, Slot, register_set};

pub const ISA: Isa = Isa {
    target: Target::X86_32,
    int_names: &["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"],
    vectors: (8, "xmm"),
    red_zone: 0,
    preserved_ints: register_set(&[(3, 3), (5, 7)]),
    result,
    argument,
    elf: ElfModel { architecture: Architecture::I386, float_abi: None, relocate, bias: |_| 0 },
    unicorn: unicorn::MODEL_32,
    ..x86_64::ISA
};

fn result(cursor: &mut Cursor, ty: Type) -> Placement {
    match ty {
        // The callee pops this hidden argument.
        Type::I128 => Placement::Behind { pointer: cursor.stack(4, 4), stride: 8 },
        Type::I64 => Placement::Whole(Slot::EdxEax),
        Type::FLOAT | Type::DOUBLE => Placement::Whole(Slot::X87Top),
        Type::Vector(..) => Placement::Whole(Slot::vector(0)),
        Type::Scalar(Scalar::Int(_) | Scalar::Ptr(_)) | Type::Aggregate(_) => {
            Placement::Whole(Slot::Int(0))
        }
    }
}

fn argument(cursor: &mut Cursor, ty: Type) -> Placement {
    let vector_registers = match cursor.abi {
        Abi::C | Abi::Reserving(_) => 3,
        Abi::Subzero => 4,
    };
    Placement::Whole(if ty.is_vector() {
        cursor.vector(0, vector_registers).unwrap_or_else(|| cursor.stack(16, 16))
    } else {
        cursor.stack(Target::X86_32.bits(ty).div_ceil(32) * 4, 4)
    })
}

fn relocate(fixup: &mut Fixup) -> Result<(), FixupError> {
    let got = fixup.tables.got;
    let value = match fixup.kind {
        R_386_NONE => return Ok(()),
        R_386_32 => fixup.absolute(),
        R_386_PC32 | R_386_PLT32 => fixup.relative(),
        R_386_GOTPC => fixup.addend.wrapping_add(got - fixup.place),
        R_386_GOTOFF => fixup.absolute().wrapping_sub(got),
        R_386_GOT32 | R_386_GOT32X if has_no_base_register(fixup) => fixup.got_entry(),
        R_386_GOT32 | R_386_GOT32X => fixup.got_entry().wrapping_sub(got),
        _ => return Err(FixupError::UnknownType),
    };
    fixup.write(4, value)
}

/// Whether the ModR/M byte before the field asks for a bare displacement.
fn has_no_base_register(fixup: &Fixup) -> bool {
    fixup.bytes.get(fixup.offset.wrapping_sub(1)).is_some_and(|byte| byte & 0xc7 == 5)
}
