#import "style.typ": *
#show: report.with("Washing budget")

#let chart(svg) = align(center, image(bytes(svg), format: "svg", height: 74mm))
#let figures(headings, rows) = table(
  columns: (1fr,) + (auto,) * (headings.len() - 1), inset: (x: 4.5pt, y: 3.6pt),
  align: (x, y) => horizon + if x == 0 { left } else { right },
  stroke: (x: none, y: 0.4pt + luma(190)),
  table.header(..headings.map(name => text(7.5pt, weight: "bold", name.replace(" ", "\n")))),
  ..rows.flatten(),
)

#title("Washing budget", data.period)
#block(above: 10pt, below: 12pt, text(11.5pt, data.summary))
#grid(columns: (1.5fr,) + (1fr,) * (data.headlines.len() - 1), gutter: 9pt, ..data.headlines.map(((name, value, span, calendar)) => [
  #small(name) \ #text(14pt, weight: "bold", value) \
  #small[Calendar #calendar #if span != "" [\ Range #span]]
]))
#if data.cautions != () { block(above: 12pt, list(..data.cautions)) }
#section[When the work falls]
#chart(data.months_chart)
#if data.curve_chart != "" {
  section[What more money buys]
  chart(data.curve_chart)
}

#pagebreak()
#section[By line, largest first]
#figures(("Line", ..data.headings, "Risk", "Calendar's risk", "Calendar cheaper"), data.lines)
#section[By period]
#figures(("Period", ..data.headings), data.periods)
#section[What this assumes]
#small(list(..data.assumptions))
