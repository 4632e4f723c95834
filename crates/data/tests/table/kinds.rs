//! What each column is taken for.

use crate::support::*;
use limpid_data::table::{Kind, Role, Unused};

/// A table whose first column is `name`, with 60 cells.
fn table(name: &str, cell: impl Fn(usize) -> String) -> String {
    (0..60)
        .fold(format!("{name},other\n"), |text, row| format!("{text}\"{}\",{row}.5\n", cell(row)))
}

#[track_caller]
fn check(name: &str, cell: impl Fn(usize) -> String, expected: Kind) {
    assert_eq!(sheet(table(name, cell)).kind(0).unwrap(), expected);
}

#[test]
fn numbers_know_their_decimals() {
    check("x", |row| format!("{row}"), Kind::Number { whole: true, decimals: 0 });
    check("paid", |row| format!("{row}.0"), Kind::Number { whole: true, decimals: 1 });
    check("x", |row| format!("{}", row as f64 / 8.0), Kind::Number { whole: false, decimals: 3 });
    check("x", |row| format!("{row}.5e-3"), Kind::Number { whole: false, decimals: 4 });
}

#[test]
fn codes_and_scales_are_categories() {
    check("zip", |row| ["01234", "90210"][row % 2].into(), Kind::Category);
    check("children", |row| ["0", "1", "2", "3+"][row % 4].into(), Kind::Category);
    check("shop_id", |row| format!("{}", row % 3), Kind::Category);
    check("month", |row| ["May", "June"][row % 2].into(), Kind::Category);
}

#[test]
fn identifiers_dates_and_free_text_are_unused() {
    for name in ["", "id", "PassengerId", "user_id"] {
        check(name, |row| format!("{row}"), Kind::Unused(Unused::Identifier));
    }
    check(
        "ticket",
        |row| format!("{}{row}", ["", "", "PC"][row % 3]),
        Kind::Unused(Unused::Identifier),
    );
    for form in
        ["2024-01-#", "#.01.2024", "1/#/24 3:05 PM", "# Jan 2024", "2024-01-#T10:00:00Z", "#:30"]
    {
        check(
            "x",
            |row| form.replace('#', &format!("{}", 10 + row % 12)),
            Kind::Unused(Unused::Date),
        );
    }
    check("timestamp", |row| format!("{}", 1_700_000_000 + row), Kind::Unused(Unused::Date));
    check("date", |row| format!("{}", 45_000 + row), Kind::Unused(Unused::Date));
    check("note", |row| format!("seen {row} times"), Kind::Unused(Unused::FreeText));
    check("x", |row| ["", "NA"][row % 2].into(), Kind::Unused(Unused::Empty));
}

#[test]
fn a_few_stray_words_stop_the_run_until_the_caller_decides() {
    for strays in [1, 2, 20] {
        let text = table("x", |row| if row < strays { "<LOD".into() } else { format!("{row}") });
        assert_refused(&text, "line 2: column 1 (`x`): `<LOD`");
        let mut sheet = sheet(text);
        sheet.set_role(0, Role::Number);
        assert!(sheet.kind(0).is_err() && sheet.numbers(0).is_err());
        sheet.set_role(0, Role::Category);
        assert_eq!(
            (sheet.kind(0).unwrap(), sheet.categories(0).names.len()),
            (Kind::Category, 61 - strays)
        );
        sheet.set_role(0, Role::Ignored);
        assert_eq!(sheet.kind(0).unwrap(), Kind::Unused(Unused::Ignored));
    }
}

#[test]
fn a_category_may_really_be_na_or_none() {
    for (text, expected) in [
        ("c,x\nEU,1\nNA,2\nAS,\n", "EU NA AS"),
        ("c,x\nEU,1\nNA,2\nAS,NA\n", "EU _ AS"),
        ("c,x\nmale,1\nNA,2\n?,3\n", "male _ _"),
        ("c,x\nMild,1\nNone,2\nNa,\n", "Mild None Na"),
        ("c,x\nMild,1\nNone,2\nMild,None\n", "Mild _ Mild"),
    ] {
        assert_eq!(columns(text).unwrap()[0], expected, "{text}");
    }
}

#[test]
fn spellings_of_one_category_are_merged() {
    assert_eq!(
        columns("c\nMALE\nMale\nmale.\nMale\nAa\naa\n").unwrap(),
        ["Male Male Male Male Aa aa"]
    );
    assert_eq!(sheet("c,x\ncaf\u{e9},1\n cafe\u{301} ,2\n").categories(0).names, ["caf\u{e9}"]);
    assert_eq!(sheet("c,x\n1.0,1\n1,2\nNA,3\n").categories(0).codes, [Some(0), Some(0), None]);
    assert_eq!(sheet("c,x\n01,1\n1,2\n").categories(0).names, ["01", "1"]);
}
