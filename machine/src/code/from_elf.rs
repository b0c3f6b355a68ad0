//! Reads an ELF relocatable object into [`Code`].

use object::{
    Architecture, FileFlags, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, SymbolSection,
};
use phidiff_ir::{ByteOrder, Target};

use super::{Code, Place, Relocation, Section, SectionKind};
use crate::targets::Isa;

/// Zero-filled data takes no room in a file, so its total size needs a limit of its own.
const MAX_ZERO_BYTES: u64 = 1 << 28;

/// Why a file cannot be used as a compiler's output.
#[derive(Debug, thiserror::Error)]
pub enum BadObject {
    #[error("not a readable ELF object: {0}")]
    Unreadable(#[from] object::Error),
    #[error("the ELF file is already linked; phidiff needs a relocatable object (.o)")]
    Linked,
    #[error("the object holds code for {found:?}, not for {expected}")]
    WrongMachine { expected: Target, found: Architecture },
    #[error("the object does not follow the {0} convention; compile with -target-abi={0}")]
    FloatConvention(&'static str),
    #[error("the object has more than {} MiB of zero-filled data", MAX_ZERO_BYTES >> 20)]
    TooLarge,
    #[error("the relocation at {section}+{offset:#x} is malformed")]
    MalformedRelocation { section: String, offset: u64 },
}

impl Code {
    /// Keeps code and data, and drops unwind tables, notes and debug information.
    pub fn from_elf(bytes: &[u8], target: Target) -> Result<Self, BadObject> {
        let code = Self::from_elf_without_floats(bytes, target)?;
        check_float_convention(&object::File::parse(bytes)?, target).map(|()| code)
    }

    /// Like [`from_elf`](Self::from_elf), for code whose convention for floats does not matter.
    pub fn from_elf_without_floats(bytes: &[u8], target: Target) -> Result<Self, BadObject> {
        let file = object::File::parse(bytes)?;
        check_header(&file, target)?;
        let mut reader = Reader::default();
        for section in file.sections() {
            reader.read_section(&section)?;
        }
        for symbol in file.symbols() {
            reader.read_symbol(&symbol)?;
        }
        for section in file.sections() {
            reader.read_relocations(&section, target.byte_order())?;
        }
        Ok(reader.code)
    }
}

fn check_header(file: &object::File, expected: Target) -> Result<(), BadObject> {
    let found = file.architecture();
    let order = if file.is_little_endian() { ByteOrder::Little } else { ByteOrder::Big };
    let architecture = Isa::of(expected).map(|isa| isa.elf.architecture);
    if architecture != Some(found) || order != expected.byte_order() {
        return Err(BadObject::WrongMachine { expected, found });
    }
    if file.kind() == ObjectKind::Relocatable { Ok(()) } else { Err(BadObject::Linked) }
}

fn check_float_convention(file: &object::File, expected: Target) -> Result<(), BadObject> {
    if let Some(abi) = Isa::of(expected).and_then(|isa| isa.elf.float_abi.as_ref())
        && let FileFlags::Elf { e_flags, .. } = file.flags()
        && e_flags.0 & abi.mask != abi.value
    {
        return Err(BadObject::FloatConvention(abi.name));
    }
    Ok(())
}

/// Symbols keep their ELF indices, so a relocation needs no renumbering.
#[derive(Default)]
struct Reader {
    code: Code,
    /// For each ELF section, its index in `code` if it is kept.
    kept: Vec<Option<usize>>,
    zero_bytes: u64,
}

impl Reader {
    fn read_section(&mut self, section: &object::Section) -> Result<(), BadObject> {
        use object::SectionKind as Elf;
        let name = String::from_utf8_lossy(section.name_bytes()?).into_owned();
        let (kind, bytes) = match section.kind() {
            _ if matches!(&*name, ".eh_frame" | ".sframe") => return Ok(()),
            Elf::Text => (SectionKind::Text, section.data()?.to_vec()),
            Elf::ReadOnlyData | Elf::ReadOnlyDataWithRel | Elf::ReadOnlyString => {
                (SectionKind::ReadOnly, section.data()?.to_vec())
            }
            // Only the linker writes to these, and they hold jump tables as well as globals.
            Elf::Data if name.starts_with(".data.rel.ro") => {
                (SectionKind::ReadOnly, section.data()?.to_vec())
            }
            Elf::Data => (SectionKind::Writable, section.data()?.to_vec()),
            Elf::UninitializedData => (SectionKind::Writable, self.zeros(section.size())?),
            _ => return Ok(()),
        };
        let align = section.align();
        let index =
            self.code.add_section(Section { name, kind, align, bytes, relocations: vec![] });
        self.kept.resize(section.index().0, None);
        self.kept.push(Some(index));
        Ok(())
    }

    fn zeros(&mut self, size: u64) -> Result<Vec<u8>, BadObject> {
        self.zero_bytes = self.zero_bytes.saturating_add(size);
        if self.zero_bytes > MAX_ZERO_BYTES {
            return Err(BadObject::TooLarge);
        }
        Ok(vec![0; size as usize])
    }

    fn kept(&self, index: object::SectionIndex) -> Option<usize> {
        self.kept.get(index.0).copied().flatten()
    }

    fn read_symbol(&mut self, symbol: &object::Symbol) -> Result<(), BadObject> {
        let name = match symbol.kind() {
            object::SymbolKind::File | object::SymbolKind::Section => "".into(),
            _ => String::from_utf8_lossy(symbol.name_bytes()?),
        };
        let place = match symbol.section() {
            SymbolSection::Section(index) => {
                self.kept(index).map(|section| Place { section, offset: symbol.address() })
            }
            _ => None,
        };
        // The null symbol, which `symbols` skips, stands for address 0.
        while self.code.symbols.len() < symbol.index().0 {
            self.code.add_symbol("", None);
        }
        self.code.add_symbol(name, place);
        Ok(())
    }

    fn read_relocations(
        &mut self,
        from: &object::Section,
        order: ByteOrder,
    ) -> Result<(), BadObject> {
        let Some(index) = self.kept(from.index()) else { return Ok(()) };
        let symbol_count = self.code.symbols.len();
        let section = &mut self.code.sections[index];
        for (offset, relocation) in from.relocations() {
            let relocation = convert(offset, &relocation, &section.bytes, order)
                .filter(|relocation| relocation.symbol < symbol_count)
                .ok_or_else(|| BadObject::MalformedRelocation {
                    section: section.name.clone(),
                    offset,
                })?;
            section.relocations.push(relocation);
        }
        Ok(())
    }
}

fn convert(
    offset: u64,
    relocation: &object::Relocation,
    bytes: &[u8],
    order: ByteOrder,
) -> Option<Relocation> {
    let RelocationFlags::Elf { r_type: kind } = relocation.flags() else { return None };
    let symbol = match relocation.target() {
        RelocationTarget::Symbol(index) => index.0,
        _ => 0,
    };
    // Only x86-32 keeps addends in place, and every field that the loader knows there has 32 bits.
    let addend = if relocation.has_implicit_addend() {
        (order.read(bytes.get(offset as usize..)?.get(..4)?) as i32).into()
    } else {
        relocation.addend()
    };
    Some(Relocation { offset, kind, symbol, addend })
}
