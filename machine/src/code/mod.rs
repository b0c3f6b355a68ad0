//! Relocatable machine code: what every back end produces and the loader takes.

mod from_elf;

pub use object::elf;
use rustc_hash::FxHashMap;

pub use from_elf::BadObject;

/// The parts of an object file that a run needs.
///
/// Symbols carry the names that the module gives its functions and globals. A global that is left
/// undefined starts with the interpreter's contents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub sections: Vec<Section>,
    pub symbols: Vec<CodeSymbol>,
    pub abi: Abi,
}

/// Whose calling convention the code follows, where compilers differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Abi {
    /// The target's C convention, with vectors where LLVM passes them.
    #[default]
    C,
    /// The same, and the code never changes the integer registers in this set of bits.
    Reserving(u32),
    /// The built-in compiler's on x86-32: four vector registers, and masks passed as 128-bit
    /// vectors in which only the lowest bit of each lane counts.
    Subzero,
}

impl Abi {
    pub(crate) fn reserved_ints(self) -> u32 {
        match self {
            Self::Reserving(registers) => registers,
            Self::C | Self::Subzero => 0,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// May be empty. It identifies a private global, which has no symbol.
    pub name: String,
    pub kind: SectionKind,
    /// A power of two, or 0 for no constraint.
    pub align: u64,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SectionKind {
    #[default]
    Text,
    ReadOnly,
    Writable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeSymbol {
    /// Empty for a mere position, such as the start of a constant pool.
    pub name: String,
    /// `None` for a symbol that the loader must supply.
    pub place: Option<Place>,
}

/// A position in [`Code::sections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub section: usize,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    /// One of the target's ELF types, such as [`elf::R_386_PC32`].
    pub kind: elf::RelocationType,
    /// An index into [`Code::symbols`].
    pub symbol: usize,
    /// The whole addend, on x86-32 too: the field's old contents are ignored.
    pub addend: i64,
}

impl Code {
    /// Adds a section and returns its index.
    pub fn add_section(&mut self, section: Section) -> usize {
        self.sections.push(section);
        self.sections.len() - 1
    }

    /// Adds a symbol and returns its index.
    pub fn add_symbol(&mut self, name: impl Into<String>, place: Option<Place>) -> usize {
        self.symbols.push(CodeSymbol { name: name.into(), place });
        self.symbols.len() - 1
    }

    /// One case's part of a batch: the symbols whose names are `wanted`, renamed without `prefix`,
    /// and every section that they reach. The part is small if each function and global has a
    /// section of its own.
    pub fn extract(&self, prefix: &str, wanted: impl Fn(&str) -> bool) -> Self {
        let mut part = Extraction {
            whole: self,
            prefix,
            part: Self { abi: self.abi, ..Self::default() },
            sections: FxHashMap::default(),
            symbols: FxHashMap::default(),
        };
        for (index, symbol) in self.symbols.iter().enumerate() {
            if wanted(&symbol.name) {
                part.take_symbol(index);
            }
        }
        part.follow_relocations()
    }

    /// Drops the references to what only `other` programs declare. A part has them if it shares a
    /// section with those, as all do with the pool of addresses in riscv's large code model.
    pub fn forget_imports(&mut self, other: impl Fn(&str) -> bool) {
        let is_foreign = |CodeSymbol { name, place }: &CodeSymbol| {
            place.is_none() && other(name) && !crate::loader::is_supplied(name)
        };
        let foreign: Vec<_> = self.symbols.iter().map(is_foreign).collect();
        if foreign.contains(&true) {
            for section in &mut self.sections {
                section.relocations.retain(|relocation| !foreign[relocation.symbol]);
            }
        }
    }
}

/// A part of `whole` in the making, with the new index of each old section and symbol in it.
struct Extraction<'a> {
    whole: &'a Code,
    prefix: &'a str,
    part: Code,
    sections: FxHashMap<usize, usize>,
    symbols: FxHashMap<usize, usize>,
}

impl Extraction<'_> {
    fn take_symbol(&mut self, index: usize) -> usize {
        if let Some(&taken) = self.symbols.get(&index) {
            return taken;
        }
        let CodeSymbol { name, place } = &self.whole.symbols[index];
        let place = place.map(|place| Place { section: self.take_section(place.section), ..place });
        let taken = self.part.add_symbol(name.strip_prefix(self.prefix).unwrap_or(name), place);
        self.symbols.insert(index, taken);
        taken
    }

    fn take_section(&mut self, index: usize) -> usize {
        *self.sections.entry(index).or_insert_with(|| {
            let mut section = self.whole.sections[index].clone();
            section.name = section.name.replacen(self.prefix, "", 1);
            self.part.add_section(section)
        })
    }

    fn follow_relocations(mut self) -> Code {
        let mut next = 0;
        while let Some(section) = self.part.sections.get_mut(next) {
            let mut relocations = std::mem::take(&mut section.relocations);
            for relocation in &mut relocations {
                relocation.symbol = self.take_symbol(relocation.symbol);
            }
            self.part.sections[next].relocations = relocations;
            next += 1;
        }
        self.part
    }
}
