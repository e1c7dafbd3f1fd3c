//! Reads CSV as spreadsheets save it.

use ite_core::{Diagnostic, Source};

/// The header is looked for among this many rows.
const MAX_TITLE_ROWS: usize = 20;

pub struct Table {
    pub header_line: u32,
    /// As [`column_name`] gives them. A column with no name has an empty one.
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub line: u32,
    pub cells: Vec<String>,
    start: usize,
}

/// `expected_value` for " Expected Value".
pub fn column_name(text: &str) -> String {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

/// The rows that are not empty: those above the header, and those from it on. It is the first of the fullest rows.
fn split(source: &Source, separator: u8) -> (Vec<Row>, Vec<Row>) {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(source.text.as_bytes());
    let rows = reader.records().flatten().map(|record| {
        let at = record.position().map_or(0, |position| position.byte() as usize);
        let start = source.text.len() - source.text[at..].trim_start_matches(['\r', '\n']).len();
        Row { line: source.line(start), cells: record.iter().map(str::to_owned).collect(), start }
    });
    // Excel may name the separator on the first line.
    let mut rows: Vec<Row> = rows
        .filter(|row| row.filled() > 0 && !(row.start == 0 && source.text.starts_with("sep=")))
        .collect();
    let names =
        |row: &Row| row.cells.iter().filter(|cell| cell.contains(char::is_alphabetic)).count();
    let header = (0..rows.len().min(MAX_TITLE_ROWS)).rev().max_by_key(|at| names(&rows[*at]));
    (rows.drain(..header.unwrap_or(0)).collect(), rows)
}

pub fn read(source: &Source) -> Result<Table, Diagnostic> {
    let at = |start: usize, message: String| source.error(start..start + 1, message);
    if let Some(start) = source.text.find(char::REPLACEMENT_CHARACTER).filter(|_| source.lossy) {
        return Err(at(start, "this is not UTF-8: save the file as \"CSV UTF-8\"".to_owned()));
    }
    // The right separator gives the most rows that are as wide as the header.
    let evenness = |(_, rows): &(_, Vec<Row>)| {
        let width = rows.first().map_or(0, |header| header.cells.len());
        (rows.iter().filter(|row| width > 1 && row.cells.len() == width).count(), width)
    };
    let (titles, mut rows) = b"|\t;,"
        .map(|separator| split(source, separator))
        .into_iter()
        .max_by_key(evenness)
        .unwrap_or_default();
    if rows
        .first()
        .is_none_or(|header| header.cells.iter().all(|cell| column_name(cell).is_empty()))
    {
        return Err(Diagnostic::error(format!("{} is empty", source.path)));
    }
    let header = rows.remove(0);
    if let [.., first, second] = &titles[..]
        && first.filled().min(second.filled()) > 1
        && header.line == second.line + 1
    {
        let message = format!(
            "this row has the most names, but the rows above it look like a table too, as on line {}",
            first.line
        );
        return Err(at(header.start, message)
            .note("name every column in the header, or leave an empty row above it"));
    }
    let columns: Vec<String> = header.cells.iter().map(|cell| column_name(cell)).collect();
    if let Some((_, name)) = columns
        .iter()
        .enumerate()
        .find(|(at, name)| !name.is_empty() && columns[..*at].contains(name))
    {
        return Err(at(header.start, format!("two columns are named `{name}`")));
    }
    // A quote that is never closed takes in all later rows.
    if let Some(last) = rows.last().filter(|last| {
        last.cells.iter().any(|cell| cell.contains('\n'))
            && source.text[last.start..].matches('"').count() % 2 == 1
    }) {
        return Err(at(last.start, "a quote in this row is never closed".to_owned()));
    }
    // Whoever types a space after each separator of the header does so in the rows too.
    if header.cells.len() > 1 && header.cells[1..].iter().all(|cell| cell.starts_with(' ')) {
        for row in &mut rows {
            if row.cells.iter().any(|cell| cell.starts_with(" \"")) {
                return Err(at(
                    row.start,
                    "a quote has to follow its separator with no space between".to_owned(),
                ));
            }
            row.cells
                .iter_mut()
                .skip(1)
                .filter(|cell| cell.starts_with(' '))
                .for_each(|cell| _ = cell.remove(0));
        }
    }
    let width = columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    if let Some(row) = rows.iter().find(|row| {
        row.cells.len() < width || row.cells.iter().skip(columns.len()).any(|cell| !cell.is_empty())
    }) {
        let message = format!(
            "this row has {} cell{}, and the header on line {} has {width}",
            row.cells.len(),
            if row.cells.len() == 1 { "" } else { "s" },
            header.line
        );
        return Err(at(row.start, message));
    }
    Ok(Table { header_line: header.line, columns, rows })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(bytes: &[u8]) -> Result<Vec<String>, String> {
        let table = read(&Source::decode("t.csv", bytes)).map_err(|error| error.message.clone())?;
        let named = |cells: &[String]| {
            cells
                .iter()
                .zip(&table.columns)
                .filter(|(_, name)| !name.is_empty())
                .map(|(cell, _)| cell.clone())
                .collect::<Vec<_>>()
        };
        Ok([&table.columns]
            .into_iter()
            .chain(table.rows.iter().map(|row| &row.cells))
            .map(|cells| named(cells).join("~"))
            .collect())
    }

    #[test]
    fn every_way_to_save_a_table_gives_the_same_cells() {
        let saved: [&[u8]; 9] = [
            b"key| top speed\na| 1,5\nb;c| 2\n",
            b"key,top speed\na,\"1,5\"\n\"b;c\",2\n",
            b"\xef\xbb\xbfKey,Top Speed\r\na,\"1,5\"\r\nb;c,2",
            b"KEY;TOP_SPEED\na;1,5\n\"b;c\";2\n",
            b"key\ttop speed\ra\t1,5\rb;c\t2\r",
            b"sep=;\nkey;top-speed\na;1,5\n\"b;c\";2\n",
            b"Speeds of May,\n,\nkey, top speed\n\na,\"1,5\"\n,\nb;c,2\n,\n",
            b"Speeds, as measured\n;key;top speed;\n;a;1,5;\n;\"b;c\";2;\n",
            b"key|top speed\na|1,5\nb;c|2\n",
        ];
        for bytes in saved {
            assert_eq!(
                cells(bytes).unwrap(),
                ["key~top_speed", "a~1,5", "b;c~2"],
                "{}",
                bytes.escape_ascii()
            );
        }
    }

    #[test]
    fn a_table_that_could_be_misread_is_refused() {
        for (bytes, cause) in [
            (&b"a,b\n1,2,3\n"[..], "has 3 cells"),
            (b"a,b\n1\n", "has 1 cell,"),
            (b"a,b\n1,\"2\n3,4\n", "never closed"),
            (b"a,A\n1,2\n", "two columns"),
            (b"a,b,\n1,2,\na,b,note\n3,3,x\n", "look like a table too"),
            (b"a,b\n\xe9,2\n", "UTF-8"),
            (b"\n,\n", "empty"),
        ] {
            assert!(cells(bytes).unwrap_err().contains(cause), "{cause}");
        }
    }
}
