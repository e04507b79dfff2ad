#import "style.typ": *
#show: report.with("Washing budget")

// Charts take the room that is left, and a wide table shrinks, so there are always two pages.
#let chart(name, svg) = {
  section(name)
  align(center, block(height: 1fr, image(bytes(svg), format: "svg", width: 82%, height: 100%, fit: "contain")))
}
#let figures(headings, rows) = layout(room => {
  let drawn(first) = table(
    columns: (first,) + (auto,) * (headings.len() - 1), inset: (x: 4.5pt, y: 3.6pt),
    align: (x, y) => horizon + if x == 0 { left } else { right },
    stroke: (x: none, y: 0.4pt + luma(190)),
    table.header(..headings.map(name => text(7.5pt, weight: "bold", name.replace(" ", "\n")))),
    ..rows.flatten(),
  )
  let width = calc.max(measure(drawn(auto)).width + 1pt, room.width)
  scale(room.width / width * 100%, reflow: true, block(width: width, drawn(1fr)))
})

#title("Washing budget", data.period)
#block(above: 10pt, below: 12pt, text(11.5pt, data.summary))
#grid(columns: (auto,) * data.headlines.len(), column-gutter: 1fr, ..data.headlines.map(((name, value, span, calendar)) => [
  #small(name) \ #text(14pt, weight: "bold", value) \
  #small[Calendar #calendar #if span != "" [\ Range #span]]
]))
#if data.cautions != () { block(above: 12pt, list(..data.cautions)) }
#chart("When the work falls", data.months_chart)
#if data.curve_chart != "" { chart("What more money buys", data.curve_chart) } else { v(1fr) }

#pagebreak()
#section[By line, largest first]
#figures(("Line", ..data.headings, "Risk", "Calendar's risk", "Calendar cheaper"), data.lines)
#section[By period]
#figures(("Period", ..data.headings), data.periods)
#section[What this assumes]
#small(list(..data.assumptions))

#if data.beyond != none {
  pagebreak()
  section[Wash, coat or re-insulate]
  data.beyond.summary
  section[Lines, quickest payback first]
  figures(("Line", ..data.beyond.headings), data.beyond.lines)
  if data.beyond.towers != () {
    section[Towers where a remedy pays back first]
    figures(("Tower", ..data.beyond.headings), data.beyond.towers)
  }
  block(above: 10pt, small(data.beyond.assumptions))
}
