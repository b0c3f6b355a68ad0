//! Gives every symbol its address and applies the relocations.

use phidiff_ir::{EntityRef, GlobalId, Linkage, Module, Symbol};
use phidiff_oracle::Reference;
use rustc_hash::FxHashMap;

use super::globals::GlobalPlaces;
use super::{Image, LoadError};
use crate::address_space::{CODE, Exit, MAX_FUNCTIONS};
use crate::library::LIBRARY;
use crate::targets::{Fixup, FixupError, Isa, Tables};
use crate::{Code, CodeSymbol, Place, Relocation};

/// Any word that never changes will do for the stack protector's canary.
const AT_GOT: [&str; 2] = ["_GLOBAL_OFFSET_TABLE_", "__stack_chk_guard"];

/// Whether code may use this symbol without its module declaring it.
pub fn is_supplied(name: &str) -> bool {
    AT_GOT.contains(&name) || LIBRARY.index_of(name).is_some()
}

/// The module's symbols by name.
pub struct Names<'a>(FxHashMap<&'a str, Symbol>);

pub fn names(module: &Module) -> Names<'_> {
    let globals = module.globals.keys().map(Symbol::Global);
    let symbols = globals.chain(module.functions.keys().map(Symbol::Function));
    // A leading \01 tells LLVM to take the rest of the name as it is.
    Names(symbols.map(|symbol| (module.name(symbol).trim_start_matches('\u{1}'), symbol)).collect())
}

impl Names<'_> {
    /// Finds a private symbol too, if the assembler has kept its label.
    pub fn get(&self, name: &str) -> Option<Symbol> {
        self.0.get(name).or_else(|| self.0.get(name.strip_prefix(".L")?)).copied()
    }
}

/// What a symbol of the code stands for.
#[derive(Clone, Copy)]
enum SymbolValue {
    Address(u64),
    /// A position in a section, which may hold globals that have been moved.
    Position(Place),
    Unknown,
}

pub struct Linker<'a> {
    isa: &'a Isa,
    reference: &'a Reference<'a>,
    code: &'a Code,
    globals: &'a GlobalPlaces,
    section_addresses: &'a [u64],
    values: Vec<SymbolValue>,
    tables: Tables,
    ambiguous: Option<GlobalId>,
}

impl<'a> Linker<'a> {
    pub fn new(
        isa: &'a Isa,
        reference: &'a Reference,
        code: &'a Code,
        globals: &'a GlobalPlaces,
        section_addresses: &'a [u64],
    ) -> Self {
        let definitions = &reference.case.module.globals;
        let mut packed = globals.packed.iter().filter(|packed| !packed.offsets.is_empty());
        let internal =
            packed.find(|packed| definitions[packed.global].linkage == Linkage::Internal);
        let ambiguous = internal.map(|packed| packed.global).or(globals.lost);
        let (values, tables) = Default::default();
        Self { isa, reference, code, globals, section_addresses, values, tables, ambiguous }
    }

    /// Returns the veneers, which belong at `veneers_start`.
    pub fn link(
        mut self,
        names: &Names,
        image: &mut Image,
        veneers_start: u64,
    ) -> Result<Vec<u8>, LoadError> {
        self.tables.veneers_start = veneers_start as i64;
        self.tables.got = (CODE.start + image.code.len() as u64) as i64;
        self.place_functions(names, image)?;
        self.values =
            self.code.symbols.iter().map(|symbol| self.value_of(symbol, names, image)).collect();
        self.fill_function_addresses(image);
        for section in 0..self.code.sections.len() {
            self.relocate_section(section, image)?;
        }
        self.copy_packed(image);
        self.append_got(image)?;
        let globals = &self.reference.case.module.globals;
        image.ambiguous_global = self.ambiguous.map(|global| globals[global].name.clone());
        Ok(self.tables.veneers)
    }

    fn address_of(&self, place: Place) -> u64 {
        self.section_addresses[place.section] + place.offset
    }

    fn place_functions(&self, names: &Names, image: &mut Image) -> Result<(), LoadError> {
        let functions = &self.reference.case.module.functions;
        if functions.len() > MAX_FUNCTIONS {
            return Err(LoadError::TooManyFunctions);
        }
        for (id, function) in functions.iter().filter(|(_, function)| function.body.is_none()) {
            let library = LIBRARY.index_of(&function.name).map(Exit::Library);
            image.functions[id] = Some(library.unwrap_or(Exit::Declared(id.index())).address());
        }
        for CodeSymbol { name, place } in &self.code.symbols {
            if let (Some(Symbol::Function(id)), Some(place)) = (names.get(name), place) {
                image.functions[id] = Some(self.address_of(*place));
            }
        }
        let addresses = self.code.symbols.iter().filter_map(|it| Some(self.address_of(it.place?)));
        image.text_symbols = addresses.filter(|address| image.text().contains(address)).collect();
        Ok(())
    }

    fn value_of(&self, symbol: &CodeSymbol, names: &Names, image: &Image) -> SymbolValue {
        let address = match (names.get(&symbol.name), symbol.place) {
            (Some(Symbol::Global(global)), _) => Some(self.reference.map.address(global)),
            (_, Some(place)) => return SymbolValue::Position(place),
            (Some(Symbol::Function(function)), None) => image.functions[function],
            (None, None) => match &*symbol.name {
                "" => Some(0),
                name if AT_GOT.contains(&name) => Some(self.tables.got as u64),
                name => LIBRARY.index_of(name).map(|index| Exit::Library(index).address()),
            },
        };
        address.map_or(SymbolValue::Unknown, SymbolValue::Address)
    }

    /// Completes the initial contents of the globals that the code leaves to the loader.
    fn fill_function_addresses(&self, image: &mut Image) {
        for field in &self.reference.function_addresses {
            let is_left = self
                .reference
                .map
                .global_at(field.address)
                .is_none_or(|global| !self.globals.is_defined(global));
            if let (true, Some(function)) = (is_left, image.functions[field.function]) {
                let address = function.wrapping_add_signed(field.offset);
                self.write(image, field.address, field.size, address);
            }
        }
    }

    fn write(&self, image: &mut Image, address: u64, size: usize, value: u64) {
        self.isa.target.byte_order().write(value.into(), image.bytes_mut(address, size));
    }

    fn relocate_section(&mut self, section: usize, image: &mut Image) -> Result<(), LoadError> {
        let definition = &self.code.sections[section];
        let bytes = image.bytes_mut(self.section_addresses[section], definition.bytes.len());
        // The lower half of an address may come before the upper half that it needs.
        let mut unpaired = Vec::new();
        for relocation in &definition.relocations {
            match self.relocate(section, relocation, bytes) {
                Err(LoadError::Relocation { problem: FixupError::Unpaired, .. }) => {
                    unpaired.push(relocation);
                }
                other => other?,
            }
        }
        unpaired.into_iter().try_for_each(|relocation| self.relocate(section, relocation, bytes))
    }

    fn relocate(
        &mut self,
        section: usize,
        relocation: &Relocation,
        bytes: &mut [u8],
    ) -> Result<(), LoadError> {
        let Relocation { offset, kind, symbol, addend } = *relocation;
        let name = &self.code.symbols[symbol].name;
        let symbol = match self.values[symbol] {
            SymbolValue::Address(address) => address,
            SymbolValue::Position(place) => self.redirect(place, relocation),
            SymbolValue::Unknown => return Err(LoadError::UnknownSymbol(name.clone())),
        } as i64;
        let place = (self.section_addresses[section] + offset.min(bytes.len() as u64)) as i64;
        let tables = &mut self.tables;
        let mut fixup = Fixup {
            kind,
            bytes,
            offset: offset as usize,
            place,
            symbol,
            addend,
            tables,
            data_order: self.isa.target.byte_order(),
            instruction_order: self.isa.instruction_order,
        };
        (self.isa.elf.relocate)(&mut fixup).map_err(|problem| LoadError::Relocation {
            target: self.isa.target,
            kind: kind.0,
            symbol: name.clone(),
            place: format!("{}+{offset:#x}", self.code.sections[section].name),
            // The object does not answer for an address that was only guessed.
            problem: match problem {
                FixupError::Misaligned if self.ambiguous.is_some() => FixupError::Overflow,
                _ => problem,
            },
        })
    }

    /// The address that stands for `place`, given which global the relocation seems to mean.
    fn redirect(&mut self, place: Place, relocation: &Relocation) -> u64 {
        let bias = (self.isa.elf.bias)(relocation.kind);
        let meant = place.offset.wrapping_add_signed(relocation.addend);
        match self.globals.packed_at(place.section, meant.wrapping_add(bias)) {
            Some(packed) => {
                self.ambiguous = self.ambiguous.or(Some(packed.global));
                packed.address - packed.offsets.start + place.offset
            }
            None => self.address_of(place),
        }
    }

    fn copy_packed(&self, image: &mut Image) {
        for packed in &self.globals.packed {
            let size = (packed.offsets.end - packed.offsets.start) as usize;
            let from = self.section_addresses[packed.section] + packed.offsets.start;
            let contents = image.bytes_mut(from, size).to_vec();
            image.bytes_mut(packed.address, size).copy_from_slice(&contents);
        }
    }

    fn append_got(&self, image: &mut Image) -> Result<(), LoadError> {
        let start = image.reserve_code(8, 8 * self.tables.got_entries.len())?;
        for (address, index) in &self.tables.got_entries {
            let size = self.isa.word_bits() as usize / 8;
            self.write(image, start + 8 * *index as u64, size, *address as u64);
        }
        Ok(())
    }
}
