//! Attributes and flags. Each of them, and each kind of metadata, is treated in one of four ways:
//!
//! - *modelled*, as [`Promises`], [`Flags`] or an [`Extension`];
//! - *harmless*: it cannot change a run, and stays in the text that a compiler reads;
//! - *erased* from that text: a promise that only lets a compiler assume more, and that the
//!   interpreter cannot check. Both sides then work on the program without it;
//! - *unsupported*, as is everything that is not listed here.

use super::{
    cursor::{Parse, Parser},
    lexer::{self, Kind},
};
use crate::{
    Align, Convention, Extension, Flags, Param, Promises, Type, processor::PROCESSOR_KEYS,
};

/// Harmless, and kept in the module, because they steer code generation in every LLVM.
const HINTS: &str = "cold minsize noimplicitfloat noinline noredzone nounwind optnone optsize";

/// These restrict or steer a compiler, and promise nothing that a run could break: no function
/// frees memory, and a run that is compared comes to an end.
const HARMLESS: &str = "alwaysinline builtin convergent disable_sanitizer_instrumentation hot \
    inlinehint mustprogress nobuiltin nocf_check noduplicate nofree nomerge nonlazybind nooutline \
    noprofile nosanitize_bounds nosanitize_coverage null_pointer_is_valid optdebug optforfuzzing \
    sanitize_address sanitize_memory sanitize_thread skipprofile uwtable";

/// Promises about effects and the machine, and the stack protector, which reads a thread's storage.
/// Some are modelled on a function with a body.
const ERASED: &str = "allockind allocsize argmemonly inaccessiblemem_or_argmemonly \
    inaccessiblememonly memory nocallback nocreateundeforpoison norecurse noreturn nosync readnone \
    readonly speculatable ssp sspreq sspstrong vscale_range willreturn writeonly";

const HARMLESS_KEYS: &str = "disable-tail-calls frame-pointer min-legal-vector-width no-builtins \
    no-frame-pointer-elim no-frame-pointer-elim-non-leaf no-jump-tables no-trapping-math \
    prefer-vector-width stack-protector-buffer-size stackrealign target-cpu target-features \
    tune-cpu uniform-work-group-size";

/// Without `no-realign-stack`, an `alloca` has the alignment that it states.
const ERASED_KEYS: &str = "alloc-family no-realign-stack";

/// Switches that clang writes although they are off. Other keys act whatever their value is.
const HARMLESS_IF_FALSE: &str = "approx-func-fp-math branch-target-enforcement \
    correctly-rounded-divide-sqrt-fp-math less-precise-fpmad no-infs-fp-math no-nans-fp-math \
    no-signed-zeros-fp-math unsafe-fp-math use-soft-float";

const ERASED_ON_VALUES: &str = "allocalign allocptr captures dead_on_return dead_on_unwind \
    dereferenceable_or_null immarg initializes nocapture nofree readnone readonly returned writable \
    writeonly";

const UNSUPPORTED_ON_VALUES: &str = "alignstack byref byval elementtype inalloca inreg nest \
    noalias noext nofpclass preallocated sret swiftasync swifterror swiftself";

const UNSUPPORTED_FLAGS: &str = "afn arcp contract fast nsz reassoc";

const TERMINATING_WORDS: &str = "br call fence ret store switch tail unreachable";

pub(super) fn listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// The attributes of a parameter, argument or result.
#[derive(Default)]
pub(super) struct Attributes {
    extension: Option<Extension>,
    pub returned: bool,
    pub promises: Promises,
}

impl Attributes {
    pub fn on(self, ty: Type) -> Param {
        Param { ty, extension: self.extension, promises: boxed(self.promises) }
    }
}

pub(super) fn boxed(promises: Promises) -> Option<Box<Promises>> {
    (promises != Promises::default()).then(|| Box::new(promises))
}

impl Parser<'_> {
    pub fn value_attributes(&mut self) -> Parse<Attributes> {
        let mut attributes = Attributes::default();
        let Attributes { extension, returned, promises } = &mut attributes;
        while self.kind() == Kind::Word {
            let (start, word) = (self.start(), self.peek());
            match word {
                _ if self.eat("signext") => *extension = Some(Extension::Sign),
                _ if self.eat("zeroext") => *extension = Some(Extension::Zero),
                _ if self.promises.is_some() && self.eat("returned") => *returned = true,
                _ if self.eat("noundef") => promises.no_undef = true,
                _ if self.eat("nonnull") => promises.non_null = true,
                _ if self.eat("align") => promises.align = self.alignment()?,
                _ if self.eat("dereferenceable") => {
                    promises.dereferenceable = self.parenthesized(|it| it.read("a size"))?;
                }
                _ if self.eat("range") => promises.ranges = vec![self.parenthesized(Self::range)?],
                _ if super::types::is_type_word(word) => break,
                _ if listed(ERASED_ON_VALUES, word) => {
                    self.bump();
                    self.skip_group("(", ")")?;
                    self.erase(start);
                }
                _ if listed(UNSUPPORTED_ON_VALUES, word) => {
                    return Err(self.unsupported_next("attribute"));
                }
                _ => break,
            }
        }
        Ok(attributes)
    }

    fn range(&mut self) -> Parse<(u128, u128)> {
        let ty = self.value_type()?;
        let start = self.plain_number(ty)?;
        self.expect(",")?;
        Ok((start, self.plain_number(ty)?))
    }

    pub fn plain_number(&mut self, ty: Type) -> Parse<u128> {
        let start = self.start();
        self.constant(ty)?.bits().ok_or_else(|| self.invalid(start, "expected a plain number"))
    }

    /// The number after `align`. Old LLVM took 0 for the type's own alignment.
    pub fn alignment(&mut self) -> Parse<Align> {
        let start = self.start();
        let bytes: u64 = match self.peek() {
            "(" => self.parenthesized(|parser| parser.read("an alignment"))?,
            _ => self.read("an alignment")?,
        };
        let bytes = u32::try_from(bytes).map_err(|_| self.unsupported(start, "alignment"))?;
        Ok((bytes > 0).then_some(bytes))
    }

    pub fn optional_alignment(&mut self) -> Parse<Align> {
        if self.eat_after_comma("align") { self.alignment() } else { Ok(None) }
    }

    pub fn convention(&mut self) -> Parse<Convention> {
        let word = self.peek();
        let families = ["aarch64_", "amdgpu_", "cc", "ptx_", "riscv_", "spir_"];
        let convention = match word {
            "ccc" => Convention::C,
            "fastcc" => Convention::Fast,
            "amdgpu_kernel" => Convention::Kernel,
            _ if self.kind() != Kind::Word => return Ok(Convention::C),
            _ if word.ends_with("cc") || families.iter().any(|it| word.starts_with(it)) => {
                return Err(self.unsupported_next("calling convention"));
            }
            _ => return Ok(Convention::C),
        };
        self.bump();
        Ok(convention)
    }

    pub fn flags(&mut self) -> Parse<Flags> {
        let mut flags = Flags::empty();
        while let Some((flag, _)) = Flags::KEYWORDS.iter().find(|(_, word)| *word == self.peek()) {
            flags |= *flag;
            self.bump();
        }
        if self.kind() == Kind::Word && listed(UNSUPPORTED_FLAGS, self.peek()) {
            return Err(self.unsupported_next("fast-math flag"));
        }
        Ok(flags)
    }

    /// Flags where the model has no place for them.
    pub fn erased_flags(&mut self) -> Parse {
        let start = self.start();
        if !self.flags()?.is_empty() {
            self.erase(start);
        }
        Ok(())
    }

    /// Takes one attribute of a function or call, or one group of them, if any comes next.
    pub fn function_attribute(&mut self, hints: &mut Vec<String>) -> Parse<bool> {
        let (start, span, word) = (self.start(), self.span(), self.peek());
        match self.kind() {
            Kind::AttributeGroup => {
                self.bump();
                // LLVM takes a group that is not defined for an empty one.
                if self.definitions.contains_key(word) {
                    self.follow(span, |parser| parser.attribute_group(hints))?;
                }
            }
            Kind::String => self.string_attribute(hints)?,
            Kind::Word if [HINTS, HARMLESS, ERASED].iter().any(|words| listed(words, word)) => {
                self.bump();
                self.skip_group("(", ")")?;
                if listed(ERASED, word) && !self.promise(start) {
                    self.erase_attribute(start);
                } else if listed(HINTS, word) {
                    hints.push(word.to_owned());
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether the attribute that was taken since `start` is modelled.
    fn promise(&mut self, start: usize) -> bool {
        let attribute = &self.text[self.since(start)];
        let Some(promises) = &mut self.promises else { return false };
        match attribute {
            "noreturn" => promises.no_return = true,
            "willreturn" => promises.will_return = true,
            "norecurse" => promises.no_recurse = true,
            "readnone" | "memory(none)" => (promises.no_read, promises.no_write) = (true, true),
            "readonly" | "memory(read)" => promises.no_write = true,
            "writeonly" | "memory(write)" => promises.no_read = true,
            _ => return false,
        }
        true
    }

    /// LLVM refuses an empty group, so an attribute without meaning takes the place.
    fn erase_attribute(&mut self, start: usize) {
        self.erase(start);
        self.edits.insert(start, (self.since(start).end, "\"erased\""));
    }

    fn attribute_group(&mut self, hints: &mut Vec<String>) -> Parse {
        self.expect("{")?;
        while self.function_attribute(hints)? {}
        if self.eat("}") { Ok(()) } else { Err(self.unsupported_next("attribute")) }
    }

    fn string_attribute(&mut self, hints: &mut Vec<String>) -> Parse {
        let start = self.start();
        let key = lexer::name(self.bump());
        let value = if self.eat("=") { self.take(Kind::String, "a string")? } else { "" };
        let (written, value) = (value, lexer::name(value));
        let is_harmless = match &*key {
            "denormal-fp-math" | "denormal-fp-math-f32" => value.split(',').all(|it| it == "ieee"),
            // Any other value names a function to call.
            "probe-stack" if value == "inline-asm" => true,
            key if listed(HARMLESS_KEYS, key) || key.starts_with("no-builtin-") => true,
            key if listed(HARMLESS_IF_FALSE, key) => value == "false",
            key if listed(ERASED_KEYS, key) || value == "false" => {
                self.erase_attribute(start);
                true
            }
            _ => false,
        };
        if !is_harmless {
            return Err(self.unsupported(start, "attribute"));
        }
        match (&*key, &*value) {
            ("frame-pointer", "all" | "non-leaf" | "none")
            | ("no-jump-tables", "true")
            | ("probe-stack", "inline-asm") => {
                hints.push(format!("\"{key}\"=\"{value}\""));
            }
            (key, value) if PROCESSOR_KEYS.contains(&key) && !value.is_empty() => {
                hints.push(format!("\"{key}\"={written}"));
            }
            ("stackrealign", "") => hints.push(format!("\"{key}\"")),
            _ => {}
        }
        self.is_target_specific |= listed("target-cpu target-features tune-cpu", &key);
        Ok(())
    }

    /// The attributes after a call's arguments, which end where the next instruction starts.
    pub fn call_attributes(&mut self) -> Parse {
        while self.function_attribute(&mut Vec::new())? {}
        match (self.kind(), self.peek()) {
            (_, "[") => {
                Err(self.reporter.unsupported(self.span(), "operand bundles are not supported"))
            }
            (Kind::Word, word) if !self.starts_line() && !listed(TERMINATING_WORDS, word) => {
                Err(self.unsupported_next("attribute"))
            }
            _ => Ok(()),
        }
    }
}
