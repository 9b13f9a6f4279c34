//! A self-contained HTML page.

use wattmatch_results::{Cell, Table};

/// Browsers slow down on longer tables, and nobody reads them there.
const MOST_ROWS: usize = 1000;

/// A page that works offline. All its text is plain, and is escaped when written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    /// The title.
    pub title: String,
    /// A line under the title.
    pub subtitle: String,
    /// Each section's heading and content. Empty sections are left out.
    pub sections: Vec<(String, Vec<Block>)>,
}

/// A piece of a [`Page`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Block {
    /// A paragraph.
    Text(String),
    /// A list.
    List(Vec<String>),
    /// A list that must not be missed.
    Caution(Vec<String>),
    /// A table that can be sorted.
    Table(Table),
    /// A figure, from [`Output::figure`](crate::Output::figure).
    #[non_exhaustive]
    Picture {
        /// The picture.
        svg: String,
        /// What it shows.
        caption: String,
        /// Its notes.
        notes: String,
        /// The path of its files, without an extension.
        name: String,
    },
}

fn escape(text: &str) -> String {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    text.replace('"', "&quot;").replace(char::is_control, " ")
}

impl Page {
    /// The whole page.
    pub fn to_html(&self) -> String {
        let mut links = String::new();
        let mut body = String::new();
        let mut index = 0;
        for (heading, blocks) in &self.sections {
            let content: String = blocks.iter().map(Block::to_html).collect();
            if content.is_empty() {
                continue;
            }
            let heading = escape(heading);
            links += &format!("<a href=\"#s{index}\">{heading}</a> ");
            body +=
                &format!("<section id=\"s{index}\">\n<h2>{heading}</h2>\n{content}</section>\n");
            index += 1;
        }
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n<h1>{title}</h1>\n\
             <p class=\"note\">{}</p>\n<nav>{links}</nav>\n{body}<script>\n{}</script>\n</body>\n</html>\n",
            include_str!("style.css"),
            escape(&self.subtitle),
            include_str!("sort.js"),
            title = escape(&self.title),
        )
    }
}

impl Block {
    fn to_html(&self) -> String {
        let item = |text: &String| format!("<li>{}</li>\n", escape(text));
        let list = |items: &[String]| items.iter().map(item).collect::<String>();
        match self {
            Self::List(items) | Self::Caution(items) if items.is_empty() => String::new(),
            Self::Text(text) => format!("<p>{}</p>\n", escape(text)),
            Self::List(items) => format!("<ul>\n{}</ul>\n", list(items)),
            Self::Caution(items) => format!("<ul class=\"caution\">\n{}</ul>\n", list(items)),
            Self::Table(table) => table_html(table),
            Self::Picture {
                svg,
                caption,
                notes,
                name,
            } => {
                let width = svg
                    .split_once("width=\"")
                    .and_then(|(_, rest)| rest.split_once('.')?.0.parse::<u32>().ok());
                let is_narrow = width.is_some_and(|points| points < 300);
                let class = if is_narrow { "" } else { " class=\"wide\"" };
                let [caption, notes, name] = [caption, notes, name].map(|text| escape(text));
                let label = format!("role=\"img\" aria-label=\"{caption}\"");
                let svg = svg.replacen("xmlns=\"http://www.w3.org/2000/svg\"", &label, 1);
                format!(
                    "<figure{class}>\n{svg}<figcaption>{caption} <span class=\"note\">{notes}</span> <code>{name}</code></figcaption>\n</figure>\n"
                )
            }
        }
    }
}

fn table_html(table: &Table) -> String {
    let class = |column| match table.is_numeric(column) {
        true => " class=\"number\"",
        false => "",
    };
    let classes: Vec<_> = (0..table.columns.len()).map(class).collect();
    let mut html = format!(
        "<h3>{}</h3>\n<div class=\"table\"><table>\n<thead><tr>",
        escape(&table.caption)
    );
    for (heading, class) in table.columns.iter().zip(&classes) {
        html += &format!("<th{class}><button>{}</button></th>", escape(heading));
    }
    html += "</tr></thead>\n<tbody>\n";
    for row in table.rows.iter().take(MOST_ROWS) {
        html += "<tr>";
        for (cell, class) in row.iter().zip(&classes) {
            html += &match cell {
                Cell::Number(n) if n.best => {
                    format!("<td{class} data-value=\"{}\"><b>{n}</b></td>", n.value)
                }
                Cell::Number(n) => format!("<td{class} data-value=\"{}\">{n}</td>", n.value),
                Cell::Missing => format!("<td{class} data-value=\"\">{cell}</td>"),
                Cell::Text(text) => format!("<td{class}>{}</td>", escape(text)),
            };
        }
        html += "</tr>\n";
    }
    html += "</tbody>\n</table></div>\n";
    let mut notes: Vec<_> = table.notes.iter().map(|note| escape(note)).collect();
    let rows = table.rows.len();
    if rows > MOST_ROWS {
        let cut = format!("The first {MOST_ROWS} of {rows} rows; the CSV has them all.");
        notes.insert(0, cut);
    }
    html + &format!("<p class=\"note\">{}</p>\n", notes.join(" "))
}
