//! The words around a figure: its caption, its notes, and the float that holds it in a paper.

use indexmap::IndexMap;
use wattmatch_results::{in_words, latex_text};

use crate::labels::Labels;
use crate::{Chart, Figure, Grid, Palette, Size};

/// A figure's words as they are printed.
pub struct Words {
    /// One or more sentences.
    pub caption: String,
    pub notes: Vec<String>,
    /// What the caption says of machine and data, for a picture that travels without it.
    pub place: Option<String>,
}

impl Words {
    pub fn of(figure: &Figure, labels: &Labels, palette: &Palette) -> Self {
        let place = Some(labels.name(&figure.place)).filter(|place| !place.is_empty());
        let what = labels.prose(&figure.caption, palette);
        let caption = match (&figure.own_caption, &place) {
            (Some(own), _) if own.trim_end().ends_with(['.', '!', '?']) => own.trim_end().into(),
            (Some(own), _) => format!("{}.", own.trim_end()),
            (None, Some(place)) => format!("{what} ({place})."),
            (None, None) => format!("{what}."),
        };
        let notes = figure.notes.iter().map(|note| labels.prose(note, palette));
        let gaps = figure
            .panels
            .iter()
            .filter_map(|(_, chart)| gaps(chart, labels, figure.panels.len() > 1));
        Self {
            caption,
            notes: gaps.chain(notes).collect(),
            place: place.map(|place| format!("Measured on {place}.")),
        }
    }

    /// A float for `picture`, which lies beside the file that this is written to.
    pub fn float(&self, picture: &str, size: Size, with_notes: bool) -> String {
        let float = if matches!(size, Size::Column | Size::IeeeColumn) {
            "figure"
        } else {
            "figure*"
        };
        let fit = if size == Size::Slide {
            "[width=\\linewidth]"
        } else {
            ""
        };
        let (name, _) = picture.rsplit_once('.').unwrap_or_default();
        let label = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let sentences = [&self.caption]
            .into_iter()
            .chain(self.notes.iter().filter(|_| with_notes));
        let caption = Vec::from_iter(sentences.map(|sentence| latex_text(sentence))).join("\n");
        // `\CurrentFilePath` finds the picture from wherever the paper is.
        format!(
            "% Needs \\usepackage{{graphicx}}\n\\begin{{{float}}}[tp]\n\\centering\\emergencystretch=3em\n\
             \\includegraphics{fit}{{\\ifx\\CurrentFilePath\\empty\\else\\CurrentFilePath/\\fi {picture}}}\n\
             \\caption{{{caption}}}\n\\label{{fig:{label}}}\n\\end{{{float}}}\n"
        )
    }
}

/// Each name that lacks a value, and where; nowhere stands for everywhere.
type Gaps<'a> = Vec<(&'a String, Vec<&'a String>)>;

fn gaps_of_grid(grid: &Grid, names_single_ones: bool) -> Gaps<'_> {
    let (series, categories) = grid.filled();
    let mut gaps = Gaps::new();
    for (place, (name, _)) in grid.series.iter().enumerate() {
        let lacking = categories
            .iter()
            .filter(|at| grid.get(place, **at).is_none());
        let lacking = Vec::from_iter(lacking.map(|at| &grid.categories[*at]));
        if !series.contains(&place) {
            gaps.push((name, Vec::new()));
        } else if names_single_ones && !lacking.is_empty() {
            gaps.push((name, lacking));
        }
    }
    let empty = grid
        .categories
        .iter()
        .enumerate()
        .filter(|(place, _)| !categories.contains(place));
    gaps.extend(empty.map(|(_, name)| (name, Vec::new())));
    gaps
}

/// A sentence on what is not drawn, for lack of a value.
fn gaps(chart: &Chart, labels: &Labels, names_axis: bool) -> Option<String> {
    let (axis, mut gaps) = match chart {
        Chart::Bars(grid) => (&grid.axis, gaps_of_grid(grid, true)),
        Chart::Lines(grid) => (&grid.axis, gaps_of_grid(grid, false)),
        Chart::Stack(stack) => {
            let mut gaps: IndexMap<_, Vec<_>> = IndexMap::new();
            for row in stack.rows.iter().filter(|row| row.value().is_none()) {
                let has_some = stack
                    .rows
                    .iter()
                    .any(|other| other.label == row.label && other.value().is_some());
                gaps.entry(&row.label)
                    .or_default()
                    .extend(has_some.then_some(&row.group));
            }
            (&stack.axis, gaps.into_iter().collect())
        }
        _ => return None,
    };
    gaps.retain(|(name, _)| !name.is_empty());
    gaps.first()?;
    let category_label = match chart {
        Chart::Bars(grid) | Chart::Lines(grid) => &grid.category_label,
        _ => "",
    };
    let name = |name: &String| match chart {
        Chart::Bars(grid) | Chart::Lines(grid)
            if !category_label.is_empty() && grid.categories.contains(name) =>
        {
            labels.name(&format!("{category_label}={name}"))
        }
        _ => labels.name(name),
    };
    let item = |(own, places): (&String, Vec<&String>)| match places.len() {
        0 => name(own),
        count if count == 1 || count < 4 && places.iter().all(|place| place.len() < 20) => format!(
            "{} ({})",
            name(own),
            Vec::from_iter(places.into_iter().map(name)).join("; ")
        ),
        count => format!("{} (in {count} of the groups)", name(own)),
    };
    let names = in_words(gaps.into_iter().map(item), "or");
    Some(match names_axis {
        true => format!("{} has no value for {names}.", axis.label),
        false => format!("There is no value for {names}."),
    })
}
