//! The compiler's output: relocatable sections and symbols, and their form as an ELF file.

use ::object::{self as elf, write};
use phidiff_ir::Linkage;

/// Code and data for one module. Each global has a section of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    pub sections: Vec<Section>,
    pub symbols: Vec<ObjectSymbol>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub kind: SectionKind,
    pub align: u32,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Text,
    ReadOnly,
    Writable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectSymbol {
    pub name: String,
    pub linkage: Linkage,
    /// `None` for a symbol that the linker must supply.
    pub definition: Option<Definition>,
}

/// The bytes that a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    /// An index into [`Object::sections`].
    pub section: usize,
    pub offset: u32,
    pub size: u32,
}

/// A 32-bit field that gets a symbol's address plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    /// An index into [`Object::symbols`].
    pub symbol: usize,
    pub addend: i32,
    /// Whether the field's own address is subtracted.
    pub relative: bool,
}

impl Section {
    pub(crate) fn new(kind: SectionKind, align: u32) -> Self {
        Self { kind, align, bytes: Vec::new(), relocations: Vec::new() }
    }
}

impl Object {
    /// An ELF relocatable file for i386, which links with `gcc -m32 -no-pie`.
    pub fn to_elf(&self) -> Vec<u8> {
        let mut file = write::Object::new(
            elf::BinaryFormat::Elf,
            elf::Architecture::I386,
            elf::Endianness::Little,
        );
        let sections: Vec<_> =
            (0..self.sections.len()).map(|index| self.write_section(index, &mut file)).collect();
        // Without this note, linkers make the stack executable.
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), elf::SectionKind::Other);
        let symbols: Vec<_> = (self.symbols.iter())
            .map(|symbol| file.add_symbol(self.elf_symbol(symbol, &sections)))
            .collect();
        for (section, id) in self.sections.iter().zip(sections) {
            for relocation in &section.relocations {
                file.add_relocation(id, elf_relocation(relocation, symbols[relocation.symbol]))
                    .expect("i386 has 32-bit relocations");
            }
        }
        file.write().expect("the sections and symbols are well formed")
    }

    fn write_section(&self, index: usize, file: &mut write::Object) -> write::SectionId {
        let section = &self.sections[index];
        let (name, kind) = match section.kind {
            SectionKind::Text => (".text".to_owned(), elf::SectionKind::Text),
            SectionKind::ReadOnly => (format!(".rodata.{index}"), elf::SectionKind::ReadOnlyData),
            SectionKind::Writable => (format!(".data.{index}"), elf::SectionKind::Data),
        };
        let id = file.add_section(Vec::new(), name.into_bytes(), kind);
        file.append_section_data(id, &section.bytes, section.align.into());
        id
    }

    fn elf_symbol(&self, symbol: &ObjectSymbol, sections: &[write::SectionId]) -> write::Symbol {
        let definition = symbol.definition;
        let kind = match definition.map(|definition| self.sections[definition.section].kind) {
            None => elf::SymbolKind::Unknown,
            Some(SectionKind::Text) => elf::SymbolKind::Text,
            Some(_) => elf::SymbolKind::Data,
        };
        let is_local = symbol.linkage == Linkage::Internal && definition.is_some();
        write::Symbol {
            name: symbol.name.replace('\0', "\\00").into_bytes(),
            value: definition.map_or(0, |definition| definition.offset.into()),
            size: definition.map_or(0, |definition| definition.size.into()),
            kind,
            scope: if is_local { elf::SymbolScope::Compilation } else { elf::SymbolScope::Dynamic },
            weak: false,
            section: definition.map_or(write::SymbolSection::Undefined, |definition| {
                write::SymbolSection::Section(sections[definition.section])
            }),
            flags: elf::SymbolFlags::None,
        }
    }
}

fn elf_relocation(relocation: &Relocation, symbol: write::SymbolId) -> write::Relocation {
    let r_type = if relocation.relative { elf::elf::R_386_PC32 } else { elf::elf::R_386_32 };
    write::Relocation {
        offset: relocation.offset.into(),
        symbol,
        addend: relocation.addend.into(),
        flags: elf::RelocationFlags::Elf { r_type },
    }
}
