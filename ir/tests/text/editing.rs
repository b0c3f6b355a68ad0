//! Drafts, without a reducer.

use phidiff_ir::{Constant, Draft, Site, Type, verify};

use crate::read;

const TEXT: &str = "; call: @f(i32 1)
    define i32 @f(i32 %x) {
      %unused = xor i32 %x, 1
      %square = mul i32 %x, %x
      %sum = add i32 %square, 2
      ret i32 %sum
    }";

/// A draft of `TEXT`, and the site of `%sum`.
fn draft() -> (Draft, Site) {
    let case = read(TEXT).case;
    let (function, body) = case.module.bodies().next().unwrap();
    (Draft::new(&case), Site { function, block: body.entry(), index: 2 })
}

#[test]
fn what_an_edit_makes_dead_goes_and_what_was_dead_stays() {
    let (mut draft, site) = draft();
    let sum = draft.delete(site).result.unwrap();
    let argument = draft.add_argument(site.function, Constant::int(Type::I32, 3));
    draft.replace(site.function, sum, argument);
    let case = draft.finish().unwrap();
    verify(&case.module).unwrap();
    let text = case.to_string();
    assert!(text.contains("@f(i32 1, i32 3)") && text.contains("%unused = xor"), "{text}");
    assert_eq!(case.module.instruction_count(), 2, "{text}");
}

#[test]
fn a_use_without_a_definition_gives_no_case() {
    let (mut draft, site) = draft();
    draft.delete(site);
    assert_eq!(draft.finish(), None);
}
