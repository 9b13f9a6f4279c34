//! Writing figures, tables and pages into a folder.

use indexmap::IndexMap;
use wattmatch_results::{Outputs, Table};

use crate::caption::Words;
use crate::draw::{self, Canvas, Palette, text};
use crate::halves::halves;
use crate::page::{Block, Page};
use crate::spec::is_file_name;
use crate::{Choice, Error, Figure, Format, Look, Notes, share_axes};

/// Makes `plots/`, `tables/` and pages in a folder. Nothing is written before [`Self::finish`].
pub struct Output {
    files: Outputs,
    made: IndexMap<String, Vec<u8>>,
    formats: Vec<Format>,
    look: Look,
    palette: Palette,
    /// The choices that nothing has shown yet.
    pub(crate) unseen: Vec<Choice>,
    warnings: Vec<String>,
}

fn is_our_path(path: &str) -> bool {
    let name = path.strip_prefix("plots/").or(path.strip_prefix("tables/"));
    is_file_name(name.unwrap_or(path))
}

impl Output {
    /// With no `formats`, charts are SVG, and PDF too if the `print` feature is on.
    pub fn new(
        files: Outputs,
        formats: &[Format],
        look: Look,
        palette: Palette,
    ) -> Result<Self, Error> {
        let print = cfg!(feature = "print");
        if !print && let Some(format) = formats.iter().find(|format| **format != Format::Svg) {
            return Err(Error::Request(format!(
                "this build cannot write {format}; ask for svg, or build with the `print` feature"
            )));
        }
        let formats = match formats {
            [] if print => vec![Format::Svg, Format::Pdf],
            [] => vec![Format::Svg],
            formats => formats.into(),
        };

        Ok(Self {
            files,
            made: IndexMap::new(),
            formats,
            look,
            palette,
            unseen: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub(crate) fn write(&mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<(), Error> {
        if !is_our_path(path) {
            return Err(Error::Request(format!(
                "`{path}` is not a plain file name; use letters, digits, `-`, `_` and `.`"
            )));
        }
        self.made.insert(path.into(), bytes.into());
        Ok(())
    }

    /// Sentences with the report's labels in them.
    pub(crate) fn prose(&self, text: &str) -> String {
        self.look.labels.prose(text, &self.palette)
    }

    fn see(&mut self, path: &str, touches: impl Fn(&Look, &Palette) -> bool) {
        let is_for_it = |choice: &Choice| {
            choice
                .stem
                .as_ref()
                .is_none_or(|stem| path.starts_with(stem))
        };
        self.unseen
            .retain(|choice| !(is_for_it(choice) && touches(&choice.look, &self.palette)));
    }

    /// Writes a figure, its float and its data under `plots/`, and returns it for a page.
    ///
    /// One that is too tall for a page is split into `NAME`, `NAME-2` and so on.
    pub fn figure(&mut self, figure: &Figure) -> Result<Vec<Block>, Error> {
        self.see(&format!("plots/{}", figure.name), |look, palette| {
            look.touches(figure, palette)
        });
        let mut whole = Figure {
            look: figure.look.over(&self.look),
            ..figure.clone()
        };
        share_axes(std::slice::from_mut(&mut whole));
        for (_, chart) in &mut whole.panels {
            whole.look.choose_units(chart);
            chart.check_limits().map_err(|cause| {
                Error::Request(format!("cannot draw the chart `{}`: {cause}", figure.name))
            })?;
        }
        let mut blocks = Vec::new();
        let mut pending = vec![whole];
        while let Some(part) = pending.pop() {
            // The CSV does not take this unit, so that a program that reads it gets the same one each time.
            let mut drawn = part.clone();
            drawn
                .panels
                .iter_mut()
                .for_each(|(_, chart)| chart.suit_units());
            let mut words = Words::of(&drawn, &part.look.labels, &self.palette);
            let bare = draw::draw(&drawn, &self.palette);
            let noted = draw::with_notes(
                &bare,
                &Vec::from_iter(words.place.iter().chain(&words.notes).cloned()),
            );
            // In a caption the notes take about as much room.
            if noted.height > part.look.size.unwrap_or_default().room()
                && let Some([first, second]) = halves(&part)
            {
                pending.extend([second, first]);
                continue;
            }
            let mut stem = format!("plots/{}", figure.name);
            let mut number = 1;
            while self.made.contains_key(&format!("{stem}.csv")) {
                number += 1;
                stem = format!("plots/{}-{number}", figure.name);
            }
            if !blocks.is_empty() {
                words.caption += " (Continued.)";
            }
            self.write(&format!("{stem}.csv"), part.data().to_csv())?;
            let svg = self.pictures(&stem, &part.look, &words, [&bare, &noted])?;
            blocks.push(Block::Picture {
                svg,
                caption: words.caption,
                notes: words.notes.join(" "),
                name: stem,
            });
        }
        Ok(blocks)
    }

    /// Writes the formats asked for, and any that an earlier report wrote, so that none goes stale.
    /// Returns the picture without its notes.
    fn pictures(
        &mut self,
        stem: &str,
        look: &Look,
        words: &Words,
        [bare, noted]: [&Canvas; 2],
    ) -> Result<String, Error> {
        let size = look.size.unwrap_or_default();
        let path = |format: Format| format!("{stem}.{format}");
        let mut formats = Format::ALL.to_vec();
        formats.retain(|format| {
            (cfg!(feature = "print") || *format == Format::Svg)
                && (self.formats.contains(format) || self.files.has(&path(*format)))
        });
        let has_notes = |format| {
            look.notes
                .map_or(format != Format::Pdf, |place| place == Notes::Picture)
        };
        let bare_svg = bare.to_svg(size.zoom())?;
        for &format in &formats {
            let svg = if has_notes(format) {
                noted.to_svg(size.zoom())?
            } else {
                bare_svg.clone()
            };
            let bytes = match format {
                #[cfg(feature = "print")]
                Format::Pdf => crate::print::Picture::parse(&svg)?.to_pdf()?,
                #[cfg(feature = "print")]
                Format::Png => crate::print::Picture::parse(&svg)?.to_png()?,
                _ => svg.into_bytes(),
            };
            self.write(&path(format), bytes)?;
        }
        if let Some(&format) = formats.iter().find(|format| **format != Format::Svg) {
            let float = words.float(
                path(format).trim_start_matches("plots/"),
                size,
                !has_notes(format),
            );
            self.write(&format!("{stem}.tex"), float)?;
            let mut characters = noted.texts().flat_map(|(text, ..)| text.chars());
            if let Some(c) = characters.find(|c| !text::has_glyph(noted.font, *c)) {
                let warning = format!(
                    "the charts' font has no `{c}`, so PDF and PNG show a box; give that name a label"
                );
                self.warnings
                    .extend((!self.warnings.contains(&warning)).then_some(warning));
            }
        }
        Ok(bare_svg)
    }

    /// Writes `tables/NAME.md`, `.csv` and `.tex`, and returns the table for a page.
    pub fn table(&mut self, name: &str, table: Table) -> Result<Block, Error> {
        self.table_with(name, table, &Look::default(), None)
    }

    /// As [`Self::table`], with a look and perhaps a caption of its own. The CSV takes no labels.
    pub(crate) fn table_with(
        &mut self,
        name: &str,
        mut table: Table,
        own: &Look,
        caption: Option<&String>,
    ) -> Result<Block, Error> {
        let stem = format!("tables/{name}");
        if self.made.contains_key(&format!("{stem}.csv")) {
            return Err(Error::Request(format!(
                "the report has a table `{name}` already; give yours another name"
            )));
        }
        self.see(&stem, |look, palette| look.touches_table(&table, palette));
        let look = own.over(&self.look);
        look.convert(&mut table);
        self.write(&format!("{stem}.csv"), table.to_csv())?;
        look.label(&mut table, &self.palette);
        table.caption = caption.cloned().unwrap_or(table.caption);
        let (markdown, latex) = std::thread::scope(|scope| {
            let markdown = scope.spawn(|| table.to_markdown());
            let latex = table.to_latex(name);
            (
                markdown.join().expect("printing a table cannot fail"),
                latex,
            )
        });
        self.write(&format!("{stem}.md"), markdown)?;
        self.write(&format!("{stem}.tex"), latex)?;
        Ok(Block::Table(table))
    }

    /// As [`Self::table`], unless the table has no rows.
    pub fn table_if_any(&mut self, name: &str, table: Table) -> Result<Option<Block>, Error> {
        (!table.rows.is_empty())
            .then(|| self.table(name, table))
            .transpose()
    }

    /// Writes `NAME.html`.
    pub fn page(&mut self, name: &str, page: &Page) -> Result<(), Error> {
        self.write(&format!("{name}.html"), page.to_html())
    }

    /// Writes the files, and returns the warnings, which name each file that was kept in place of a new one.
    pub fn finish(mut self) -> Result<Vec<String>, Error> {
        if let Some(choice) = self.unseen.first() {
            return Err(Error::Request(format!(
                "{}; check its spelling, or leave it out",
                choice.complaint
            )));
        }
        for (path, bytes) in self.made {
            self.files.write(&path, bytes)?;
        }
        if self.files.tidies {
            self.files.tidy()?;
        }
        Ok([self.warnings, self.files.finish()?].concat())
    }
}
