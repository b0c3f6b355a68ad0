//! Turns Cranelift's compiled functions into relocatable code.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::{CompiledCode, FinalizedRelocTarget};
use phidiff_ir::Target;
use phidiff_machine::{Code, Place, Relocation, Section, SectionKind, elf};

use super::flags::architecture;
use crate::BackendError;
use crate::cranelift_settings::Architecture;

/// Enough for any constant that Cranelift puts into a function's code.
const ALIGN: u64 = 64;

pub fn add_function(
    code: &mut Code,
    name: &str,
    compiled: &CompiledCode,
    target: Target,
) -> Result<(), BackendError> {
    let section = code.sections.len();
    let own = symbol(code, name);
    code.symbols[own].place = Some(Place { section, offset: 0 });
    let mut relocations = Vec::new();
    for relocation in compiled.buffer.relocs() {
        let symbol = match &relocation.target {
            FinalizedRelocTarget::Func(offset) => {
                code.add_symbol("", Some(Place { section, offset: (*offset).into() }))
            }
            FinalizedRelocTarget::ExternalName(name) => symbol(code, &external_name(name)),
        };
        let (offset, kind) = (relocation.offset.into(), elf_kind(relocation.kind, target)?);
        relocations.push(Relocation { offset, kind, symbol, addend: relocation.addend });
    }
    let (kind, bytes) = (SectionKind::Text, compiled.code_buffer().to_vec());
    code.add_section(Section { name: String::new(), kind, align: ALIGN, bytes, relocations });
    Ok(())
}

fn symbol(code: &mut Code, name: &str) -> usize {
    let known = code.symbols.iter().position(|symbol| symbol.name == name);
    known.unwrap_or_else(|| code.add_symbol(name, None))
}

fn external_name(name: &ExternalName) -> String {
    let routine = match name {
        ExternalName::TestCase(name) => return String::from_utf8_lossy(name.raw()).into_owned(),
        ExternalName::LibCall(LibCall::CeilF32) => "ceilf",
        ExternalName::LibCall(LibCall::CeilF64) => "ceil",
        ExternalName::LibCall(LibCall::FloorF32) => "floorf",
        ExternalName::LibCall(LibCall::FloorF64) => "floor",
        ExternalName::LibCall(LibCall::TruncF32) => "truncf",
        ExternalName::LibCall(LibCall::TruncF64) => "trunc",
        ExternalName::LibCall(LibCall::NearestF32) => "nearbyintf",
        ExternalName::LibCall(LibCall::NearestF64) => "nearbyint",
        ExternalName::LibCall(LibCall::FmaF32) => "fmaf",
        ExternalName::LibCall(LibCall::FmaF64) => "fma",
        ExternalName::LibCall(LibCall::Memcpy) => "memcpy",
        ExternalName::LibCall(LibCall::Memmove) => "memmove",
        ExternalName::LibCall(LibCall::Memset) => "memset",
        // The loader names it as an unknown symbol.
        other => return other.display(None).to_string(),
    };
    routine.to_owned()
}

fn elf_kind(kind: Reloc, target: Target) -> Result<elf::RelocationType, BackendError> {
    Ok(match kind {
        Reloc::Abs8 => match architecture(target) {
            Architecture::X86_64 => elf::R_X86_64_64,
            Architecture::Aarch64 => elf::R_AARCH64_ABS64,
            Architecture::Riscv64 => elf::R_RISCV_64,
        },
        Reloc::X86PCRel4 | Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => elf::R_X86_64_PC32,
        Reloc::X86GOTPCRel4 => elf::R_X86_64_GOTPCREL,
        Reloc::Arm64Call => elf::R_AARCH64_CALL26,
        Reloc::Aarch64AdrGotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        Reloc::Aarch64Ld64GotLo12Nc => elf::R_AARCH64_LD64_GOT_LO12_NC,
        Reloc::Aarch64AdrPrelPgHi21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
        Reloc::Aarch64AddAbsLo12Nc => elf::R_AARCH64_ADD_ABS_LO12_NC,
        Reloc::RiscvCallPlt => elf::R_RISCV_CALL_PLT,
        Reloc::RiscvGotHi20 => elf::R_RISCV_GOT_HI20,
        Reloc::RiscvPCRelHi20 => elf::R_RISCV_PCREL_HI20,
        Reloc::RiscvPCRelLo12I => elf::R_RISCV_PCREL_LO12_I,
        other => return Err(BackendError(format!("Cranelift's relocation {other} is unknown"))),
    })
}
