//! Tickets as people write and save them.

use proofrun_engine::{MAX_TICKET_BYTES, Ticket, TicketError};

const CLEAN: &str = "# Round up\n\nParcels are weighed.\n\n- [ ] `price(237)` is 255\n- [x] Zero is free\n";

fn parse(text: &str) -> Ticket {
    Ticket::parse(text.as_bytes()).unwrap()
}

#[test]
fn a_ticket_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        CLEAN.replace('\n', "\r\n").into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{CLEAN}").into_bytes(),
        format!("\n\n{CLEAN}\n\n").into_bytes(),
        CLEAN.trim_end().into(),
        CLEAN.replace(' ', "\u{a0}").into_bytes(),
        CLEAN.lines().flat_map(|line| ["\x1b[1;32m", line, "\x1b[m\x1b[K\n"]).collect::<String>().into_bytes(),
        utf16,
    ];
    for bytes in variants {
        assert_eq!(Ticket::parse(&bytes).unwrap(), parse(CLEAN), "{}", String::from_utf8_lossy(&bytes));
    }
    assert_eq!(parse(CLEAN).criteria, ["`price(237)` is 255", "Zero is free"]);
}

#[test]
fn an_escape_sequence_that_never_ends_takes_no_words_along() {
    let ticket = parse(
        "# \x1b]8;;file:///a\x07Link\x1b]8;;\x1b\\ \u{9b}0m\n\n- [ ] \x1b]0;one\n- [ ] two\x07\n- [ ] \x1bPthree",
    );
    assert_eq!(ticket.title, "Link");
    assert_eq!(ticket.criteria, ["]0;one", "two", "Pthree"]);
}

#[test]
fn every_kind_of_checklist_counts_and_code_does_not() {
    let text = "Title\n\n* [ ] star\n\n+ [X] plus\n\n1. [ ] dot\n\n2) [ ] paren\n   - [ ] nested\n\n\
                ```md\n- [ ] fenced\n```\n\n~~~\n- [ ] tilde\n~~~\n\n<!--\n- [ ] template\n-->\n\n- plain\n- [ ]\n";
    assert_eq!(parse(text).criteria, ["star", "plus", "dot", "paren", "nested"]);
}

#[test]
fn a_criterion_keeps_its_wrapped_lines_and_details() {
    let ticket = parse("- [ ] first line\n  second line\n  - a detail\n- [ ] 2 * 3 is <b>6</b>\n");
    assert_eq!(ticket.criteria, ["first line second line a detail", "2 * 3 is <b>6</b>"]);
    assert_eq!(ticket.title, "first line");
}

#[test]
fn markup_characters_in_a_criterion_stay_as_typed() {
    assert_eq!(parse("- [ ] __init__ takes *args, 2*3*4\n").criteria, ["__init__ takes *args, 2*3*4"]);
}

#[test]
fn without_a_checklist_the_whole_ticket_is_the_criterion() {
    let ticket = parse("It crashes.\nOn empty input.");
    assert_eq!((ticket.title.as_str(), ticket.checklist()), ("It crashes.", &[][..]));
    assert_eq!(ticket.criteria, ["It crashes.\nOn empty input."]);
}

#[test]
fn front_matter_is_not_the_title() {
    assert_eq!(parse("---\nlabels: bug\n---\n\n# The title\n").title, "The title");
}

#[test]
fn a_slug_is_a_valid_branch_name_in_any_script() {
    let cases = [
        ("# Don't crash: `a..b` @{1}.lock", "dont-crash-a-b-1-lock"),
        ("# Скидка в процентах", "скидка-в-процентах"),
        ("# 割引はパーセント", "割引はパーセント"),
        ("# 🎉\n\nParty", "ticket"),
    ];
    for (text, slug) in cases {
        assert_eq!(parse(text).slug(), slug);
    }
    assert!(parse(&"長".repeat(500)).slug().len() <= 48 && parse(&"word ".repeat(99)).slug().len() <= 48);
}

#[test]
fn what_is_no_ticket_is_refused() {
    let refused = |bytes: &[u8]| Ticket::parse(bytes).unwrap_err();
    for empty in ["", " \n\t\n", "\u{feff}", "#\n\n- [ ]\n", "<!-- Describe the bug -->"] {
        assert_eq!(refused(empty.as_bytes()), TicketError::Empty, "{empty:?}");
    }
    assert_eq!(refused(b"caf\xe9"), TicketError::NotText);
    assert_eq!(refused(&vec![b'a'; MAX_TICKET_BYTES + 1]), TicketError::TooLarge);
    assert_eq!(refused("- [ ] a\n".repeat(201).as_bytes()), TicketError::TooManyCriteria(201));
}
