//! Prints x86 code for people to read.

use std::collections::BTreeMap;
use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use phidiff_ir::Target;

use super::{Code, Relocation, SectionKind};

impl Code {
    /// The text sections in Intel syntax, with their symbols and the targets of their relocations.
    /// `None` unless the target is an x86.
    pub fn disassemble(&self, target: Target) -> Option<String> {
        if !matches!(target, Target::X86_32 | Target::X86_64) {
            return None;
        }
        let named = self.symbols.iter().filter(|symbol| !symbol.name.is_empty());
        let labels: BTreeMap<_, _> =
            named.filter_map(|symbol| Some((symbol.place?, &symbol.name))).collect();
        let mut formatter = formatter();
        let mut text = String::new();
        let sections = self.sections.iter().enumerate();
        for (index, section) in sections.filter(|(_, section)| section.kind == SectionKind::Text) {
            let relocations: BTreeMap<_, _> = section
                .relocations
                .iter()
                .map(|relocation| (relocation.offset, relocation))
                .collect();
            for instruction in
                Decoder::new(target.pointer_bits(), &section.bytes, DecoderOptions::NONE)
            {
                let offset = instruction.ip();
                if let Some(label) = labels.get(&super::Place { section: index, offset }) {
                    writeln!(text, "{label}:").ok()?;
                }
                write!(text, "{offset:6x}:  ").ok()?;
                formatter.format(&instruction, &mut text);
                for (_, relocation) in relocations.range(offset..instruction.next_ip()) {
                    write!(text, "  ; {}", self.referent(relocation)).ok()?;
                }
                text.push('\n');
            }
        }
        Some(text)
    }

    fn referent(&self, relocation: &Relocation) -> String {
        let Some(symbol) = self.symbols.get(relocation.symbol) else { return "?".to_owned() };
        let section = symbol.place.and_then(|place| self.sections.get(place.section));
        let name = match section {
            Some(section) if symbol.name.is_empty() => &section.name,
            _ => &symbol.name,
        };
        if relocation.addend == 0 { name.clone() } else { format!("{name}{:+}", relocation.addend) }
    }
}

fn formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    options.set_rip_relative_addresses(true);
    formatter
}
