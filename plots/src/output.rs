//! Writing figures, tables and pages into a folder.

use wattmatch_results::{Outputs, Table};

use crate::draw::{self, Palette, text};
use crate::page::{Block, Page};
use crate::spec::is_file_name;
use crate::{Chart, Error, Figure, Format, Size, Stack};

/// Writes `plots/`, `tables/` and pages in a folder.
pub struct Output {
    pub(crate) files: Outputs,
    formats: Vec<Format>,
    size: Size,
    palette: Palette,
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
        size: Size,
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
            formats,
            size,
            palette,

            warnings: Vec::new(),
        })
    }

    pub(crate) fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        if !is_our_path(path) {
            return Err(Error::Request(format!(
                "`{path}` is not a plain file name; use letters, digits, `-`, `_` and `.`"
            )));
        }
        self.files.write(path, bytes)?;
        Ok(())
    }

    /// Writes a figure and its data under `plots/`, and returns it for a page.
    ///
    /// One that is too tall for a page is split into `NAME`, `NAME-2` and so on.
    pub fn figure(&mut self, figure: &Figure) -> Result<Vec<Block>, Error> {
        let size = figure.size.unwrap_or(self.size);
        let mut blocks = Vec::new();
        let mut pending = vec![figure.clone()];
        while let Some(part) = pending.pop() {
            let canvas = draw::draw(&part, size, &self.palette);
            if canvas.height > size.room()
                && let Some([first, second]) = halves(&part)
            {
                pending.extend([second, first]);
                continue;
            }
            let mut stem = format!("plots/{}", figure.name);
            let mut number = 1;
            while self.files.was_asked(&format!("{stem}.csv")) {
                number += 1;
                stem = format!("plots/{}-{number}", figure.name);
            }
            let svg = canvas.to_svg(size.zoom())?;
            let files = self.pictures(&stem, &svg)?;
            self.write(&format!("{stem}.csv"), part.data().to_csv())?;
            let mut characters = canvas.texts().flat_map(|(text, ..)| text.chars());
            let lacking = characters.find(|c| !text::has_glyph(*c));
            if let Some(c) = lacking.filter(|_| files.iter().any(|file| !file.ends_with(".svg"))) {
                let warning = format!(
                    "the charts' font has no `{c}`, so PDF and PNG show a box; give that name a label"
                );
                self.warnings
                    .extend((!self.warnings.contains(&warning)).then_some(warning));
            }
            blocks.push(Block::Picture {
                svg,
                caption: part.caption,
                name: stem,
            });
        }
        Ok(blocks)
    }

    /// Writes the formats asked for, and any that an earlier report wrote, so that none goes stale.
    fn pictures(&mut self, stem: &str, svg: &str) -> Result<Vec<String>, Error> {
        let path = |format: Format| format!("{stem}.{format}");
        let wanted =
            |format: &Format| self.formats.contains(format) || self.files.has(&path(*format));
        let mut formats = vec![Format::Svg, Format::Pdf, Format::Png];
        formats.retain(wanted);
        #[cfg(feature = "print")]
        if formats != [Format::Svg] {
            let picture = crate::print::Picture::parse(svg)?;
            if formats.contains(&Format::Pdf) {
                self.write(&path(Format::Pdf), picture.to_pdf()?)?;
            }
            if formats.contains(&Format::Png) {
                self.write(&path(Format::Png), picture.to_png()?)?;
            }
        }
        if formats.contains(&Format::Svg) {
            self.write(&path(Format::Svg), svg)?;
        }
        Ok(formats.into_iter().map(path).collect())
    }

    /// Writes `tables/NAME.md`, `.csv` and `.tex`, and returns the table for a page.
    pub fn table(&mut self, name: &str, table: Table) -> Result<Block, Error> {
        self.write(&format!("tables/{name}.md"), table.to_markdown())?;
        self.write(&format!("tables/{name}.csv"), table.to_csv())?;
        self.write(&format!("tables/{name}.tex"), table.to_latex(name))?;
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

    /// Returns the warnings, which name each file that was kept in place of a new one.
    pub fn finish(self) -> Result<Vec<String>, Error> {
        Ok([self.warnings, self.files.finish()?].concat())
    }
}

/// A figure as two of about half its height, if it is of a kind that can be cut.
fn halves(figure: &Figure) -> Option<[Figure; 2]> {
    let panels = match &figure.panels[..] {
        [(title, chart)] => chart_halves(chart)?.map(|chart| vec![(title.clone(), chart)]),
        [] => return None,
        panels => <[_; 2]>::from(panels.split_at(panels.len() / 2)).map(<[_]>::to_vec),
    };
    Some(panels.map(|panels| Figure {
        panels,
        ..figure.clone()
    }))
}

fn chart_halves(chart: &Chart) -> Option<[Chart; 2]> {
    /// Fewer bars than this are not what makes a figure tall.
    const FEW: usize = 6;
    match chart {
        Chart::Bars(grid)
            if grid.categories.len() > 1 && grid.categories.len() * grid.series.len() > FEW =>
        {
            let middle = grid.categories.len() / 2;
            let end = grid.categories.len();
            Some([0..middle, middle..end].map(|part| {
                let mut half = grid.clone();
                for (_, values) in &mut half.series {
                    *values = values.drain(..).take(part.end).skip(part.start).collect();
                }
                half.categories = grid.categories[part].into();
                Chart::Bars(half)
            }))
        }
        Chart::Stack(stack) if stack.rows.len() > FEW => {
            let middle = stack.rows.len() / 2;
            let between_groups = (1..stack.rows.len())
                .filter(|at| stack.rows[at - 1].group != stack.rows[*at].group);
            let cut = between_groups
                .min_by_key(|at| at.abs_diff(middle))
                .unwrap_or(middle);
            Some(<[_; 2]>::from(stack.rows.split_at(cut)).map(|rows| {
                Chart::Stack(Stack {
                    rows: rows.into(),
                    ..stack.clone()
                })
            }))
        }
        _ => None,
    }
}
