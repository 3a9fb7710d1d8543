//! The chart: a bar for the speed-up on each headline row, with a tick at its target.

use crate::rows::{Row, Table};

const WIDTH: f64 = 760.0;
const LEFT: f64 = 250.0;
const LONGEST_BAR: f64 = 450.0;
const TOP: f64 = 56.0;
const STEP: f64 = 26.0;

pub fn draw(rows: &[Row]) -> String {
    let bars: Vec<_> = rows
        .iter()
        .filter_map(|row| match row.table {
            Table::Headline(mode, target) => Some((&row.title, row.speed_up(&[mode], target)?)),
            _ => None,
        })
        .collect();
    let scale = LONGEST_BAR
        / bars.iter().map(|(_, ratio)| ratio.value.max(ratio.target)).fold(1.0, f64::max);
    let height = TOP + STEP * bars.len() as f64 + 8.0;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="22" font-size="15" font-weight="bold">Toolgrain's speed-up over the fastest of rmcp, tower-mcp and turbomcp</text>
<text x="12" y="41" fill="#59636e">In server CPU time per call. The tick is the target; an orange bar misses it.</text>
"##
    );
    for (index, (title, ratio)) in bars.iter().enumerate() {
        let (top, length, tick) =
            (TOP + STEP * index as f64, ratio.value * scale, ratio.target * scale);
        let colour = if ratio.met { "#54aeff" } else { "#fb8f44" };
        let label = length.max(tick) + 8.0;
        svg += &format!(
            r##"<g transform="translate({LEFT} {top})"><text x="-8" y="14" text-anchor="end">{title}</text><rect width="{length:.0}" height="18" fill="{colour}"/><rect x="{tick:.0}" y="-2" width="2" height="22"/><text x="{label:.0}" y="14">{ratio}</text></g>
"##
        );
    }
    svg + "</svg>\n"
}
