//! Tables for LaTeX, which need only the packages `booktabs` and `graphicx`.

use super::{Cell, Table};
use crate::store::cells::one_line;

/// About how many characters of footnote size fit in one column of a two-column paper.
const COLUMN_CHARS: usize = 70;
/// And across both columns.
const PAGE_CHARS: usize = 130;
/// The lines of footnote size that fit on a page, beside a caption and headings.
const PAGE_LINES: usize = 50;

/// Accented letters by their command, as pairs of letter and base.
const ACCENTS: [(&str, &str); 9] = [
    ("'", "áaéeíióoúuýyćcńnśsźzÁAÉEÍIÓOÚUÝYĆCŃNŚSŹZ"),
    ("`", "àaèeìiòoùuÀAÈEÌIÒOÙU"),
    ("^", "âaêeîiôoûuÂAÊEÎIÔOÛU"),
    ("\"", "äaëeïiöoüuÿyÄAËEÏIÖOÜU"),
    ("~", "ãañnõoÃAÑNÕO"),
    ("r", "åaůuÅAŮU"),
    ("c", "çcşsÇCŞS"),
    ("v", "čcěeňnřršsžzČCĚEŇNŘRŠSŽZ"),
    ("H", "őoűuŐOŰU"),
];

fn symbol(c: char) -> Option<&'static str> {
    Some(match c {
        '\\' => r"\textbackslash{}",
        '~' => r"\textasciitilde{}",
        '^' => r"\textasciicircum{}",
        '<' => r"\textless{}",
        '>' => r"\textgreater{}",
        '|' => r"\textbar{}",
        '"' | '”' => "''",
        '“' => "``",
        '`' | '‘' => "{`}",
        '’' => "'",
        // At the start of a row these would be read as arguments of the line break before.
        '[' => "{[}",
        '*' => "{*}",
        '±' => r"$\pm$",
        '×' => r"$\times$",
        '·' => r"$\cdot$",
        '≤' => r"$\leq$",
        '≥' => r"$\geq$",
        '→' => r"$\to$",
        '−' => "$-$",
        'µ' | 'μ' => r"$\mu$",
        '°' => r"$^\circ$",
        '²' => "$^2$",
        '–' => "--",
        '—' => "---",
        '…' => r"\dots{}",
        '†' => r"\dag{}",
        '‡' => r"\ddag{}",
        '®' => r"\textregistered{}",
        '™' => r"\texttrademark{}",
        'ß' => r"\ss{}",
        'ø' => r"\o{}",
        'Ø' => r"\O{}",
        'æ' => r"\ae{}",
        'Æ' => r"\AE{}",
        'ł' => r"\l{}",
        'Ł' => r"\L{}",
        '\u{a0}' => "~",
        _ => return None,
    })
}

fn accented(c: char) -> Option<String> {
    ACCENTS.iter().find_map(|(command, pairs)| {
        let base = pairs.chars().skip_while(|letter| *letter != c).nth(1)?;
        Some(format!("\\{command}{{{base}}}"))
    })
}

/// Plain text as LaTeX that `pdflatex` accepts with any font encoding.
///
/// A character that it cannot set is written as its code point, and long words may break.
pub fn latex_text(text: &str) -> String {
    let mut out = String::new();
    for word in one_line(text).split_inclusive(' ') {
        let long = word.chars().count() > 20;
        let mut unbroken = 0;
        for c in word.chars() {
            match c {
                '-' if out.ends_with('-') => out += "{}-",
                '&' | '%' | '$' | '#' | '_' | '{' | '}' => out.extend(['\\', c]),
                _ if let Some(symbol) = symbol(c) => out += symbol,
                _ if c.is_ascii() => out.push(c),
                _ if let Some(letter) = accented(c) => out += &letter,
                _ => {
                    out += &format!("{{[}}U+{:04X}]", c as u32);
                    unbroken = usize::MAX - 1;
                }
            }
            unbroken += 1;
            if unbroken == usize::MAX || long && (unbroken >= 8 || "/_.,=".contains(c)) {
                out += r"\allowbreak{}";
                unbroken = 0;
            }
        }
    }
    out
}

/// A heading on two lines, the unit below, if that makes its column narrower.
fn heading_lines(heading: &str, cells: usize) -> Vec<&str> {
    match heading.rfind(" (").or_else(|| heading.rfind(' ')) {
        Some(at) if heading.chars().count() > cells + 2 => vec![&heading[..at], &heading[at + 1..]],
        _ => vec![heading],
    }
}

fn latex_cell(cell: &Cell) -> String {
    let text = match cell {
        Cell::Number(number) => number
            .to_string()
            .replace('-', "$-$")
            .replace(" ± ", r"\,$\pm$\,")
            .replace('†', r"\dag{}")
            .replace('‡', r"\ddag{}"),
        _ => latex_text(&cell.to_string()),
    };
    if cell.is_best() {
        format!("\\textbf{{{text}}}")
    } else {
        text
    }
}

/// How a column is set.
struct Column {
    heading: String,
    numeric: bool,
    /// Its width in characters.
    chars: usize,
    /// The width below which its heading would stick out.
    least: usize,
    wraps: bool,
}

impl Table {
    /// The table as floats for a paper, labelled `tab:` and then `label`.
    ///
    /// A wide table spans both columns and wraps its text, and is scaled down only if it still
    /// does not fit. A long one continues in further floats.
    pub fn to_latex(&self, label: &str) -> String {
        let columns = self.latex_columns();
        let wide = width(&columns) > COLUMN_CHARS;
        let float = if wide { "table*" } else { "table" };
        let line_chars = if wide { PAGE_CHARS } else { COLUMN_CHARS };
        let notes = latex_text(&self.notes.join(" "));
        let room = PAGE_LINES
            .saturating_sub((notes.len() * 3 / 2 + 2 * self.caption.len()) / line_chars)
            .max(5);
        let mut pages = vec![String::new()];
        let mut used = 0;
        for row in &self.rows {
            let cells = || self.cells(row).zip(&columns);
            // Wrapped text is ragged, and fills about three quarters of its lines.
            let lines = |(cell, column): (&Cell, &Column)| match column.wraps {
                true => (cell.to_string().chars().count() * 4 / 3).div_ceil(column.chars),
                false => 1,
            };
            let lines = cells().map(lines).fold(1, usize::max);
            if used > 0 && used + lines > room {
                pages.push(String::new());
                used = 0;
            }
            used += lines;
            let text = cells().map(|(cell, column)| match column.wraps {
                true => format!("\\raggedright {}", latex_cell(cell)),
                false => latex_cell(cell),
            });
            let last = pages.len() - 1;
            pages[last] += &(text.collect::<Vec<_>>().join(" & ") + " \\tabularnewline\n");
        }

        let spec = columns.iter().map(|column| match column {
            Column {
                wraps: true, chars, ..
            } => format!("p{{{:.1}em}}", *chars as f64 * 0.48),
            Column { numeric: true, .. } => "r".into(),
            _ => "l".into(),
        });
        let spec: String = spec.collect();
        let headings = columns
            .iter()
            .map(|column| &*column.heading)
            .collect::<Vec<_>>()
            .join(" & ");
        let label = label.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let caption = latex_text(&self.caption);
        let mut out = "% Needs \\usepackage{booktabs,graphicx}\n".to_owned();
        for (page, rows) in pages.iter().enumerate() {
            let caption = match page {
                0 => format!("\\caption{{{caption}}}\\label{{tab:{label}}}"),
                _ => format!("\\addtocounter{{table}}{{-1}}\\caption{{{caption} (continued)}}"),
            };
            out += &format!(
                "\\begin{{{float}}}[tp]\n\\centering\n{caption}\n\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n\
                 \\sbox0{{\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n\
                 \\begin{{tabular}}{{@{{}}{spec}@{{}}}}\n\\toprule\n{headings} \\tabularnewline\n\\midrule\n\
                 {rows}\\bottomrule\n\\end{{tabular}}}}}}\\usebox0\n"
            );
            if !notes.is_empty() {
                // Notes are as wide as the table, unless that would make them a tall strip.
                let least = if wide { 0.6 } else { 1.0 };
                out += &format!(
                    "\\par\\smallskip\\parbox{{\\ifdim\\wd0<{least}\\linewidth {least}\\linewidth\\else\\wd0\\fi}}{{\\raggedright {notes}}}\n"
                );
            }
            out += &format!("\\end{{{float}}}\n");
            // LaTeX can hold back only so many floats.
            if page % 8 == 7 {
                out += "\\clearpage\n";
            }
        }
        out
    }

    fn latex_columns(&self) -> Vec<Column> {
        let column = |(index, heading): (usize, &String)| {
            let cells = self.rows.iter().filter_map(|row| row.get(index));
            let cells = cells
                .map(|cell| cell.to_string().chars().count())
                .max()
                .unwrap_or(0);
            let lines = heading_lines(heading, cells);
            let least = lines
                .iter()
                .map(|line| line.chars().count())
                .max()
                .unwrap_or(0);
            let numeric = self.is_numeric(index);
            let heading = match lines[..] {
                [top, bottom] => format!(
                    "\\begin{{tabular}}[b]{{@{{}}{}@{{}}}}{}\\\\{}\\end{{tabular}}",
                    if numeric { 'r' } else { 'l' },
                    latex_text(top),
                    latex_text(bottom)
                ),
                _ => latex_text(heading),
            };
            Column {
                heading,
                numeric,
                chars: cells.max(least),
                least: (least * 3 / 2).max(24),
                wraps: false,
            }
        };
        let mut columns: Vec<_> = self.columns.iter().enumerate().map(column).collect();
        while width(&columns) > PAGE_CHARS {
            let can_wrap = columns
                .iter_mut()
                .filter(|c| !c.numeric && c.chars > c.least);
            let Some(widest) = can_wrap.max_by_key(|column| column.chars) else {
                break;
            };
            widest.chars = (widest.chars * 9 / 10).max(widest.least);
            widest.wraps = true;
        }
        columns
    }
}

fn width(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.chars + 2).sum()
}
