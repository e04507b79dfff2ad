// What every report shares. Data arrives as JSON, so users' text is never read as markup.
#let data = json(bytes(sys.inputs.data))
#let quiet = luma(85)
#let red = rgb("#b0182c")
#let fills = ("0": "#d7efe8", I: "#fbe9a5", II: "#f7b94e", III: "#c2491a", IV: "#7a1232")
#let fill-of(name) = rgb(if name == none { "#e6e6e6" } else { fills.at(name) })
#let small(body) = text(7.5pt, fill: quiet, body)

#let grade(name) = box(
  width: 21pt, inset: (y: 2.5pt), radius: 2pt, fill: fill-of(name),
  align(center, text(weight: "bold", fill: if name in ("III", "IV") { white } else { black },
    if name == none { "?" } else { name })),
)
#let section(name) = block(above: 13pt, below: 7pt, sticky: true, text(11pt, weight: "bold", name))
#let tick(on) = box(width: 11pt, height: 11pt, stroke: 0.7pt, if on { align(center + horizon)[×] })
// A long name with no space in it would otherwise run over its neighbours.
#let broken(word, size) = word.clusters().chunks(size).map(part => part.join()).join(sym.zws)
#let narrow(name, size) = name.replace(regex("\S{" + str(size + 1) + ",}"), found => broken(found.text, size))
#let checklist(lines) = if lines != () {
  section[Checklist]
  grid(columns: (auto, 1fr, auto, 1fr), gutter: 6pt, align: horizon, ..lines.map(((line, on)) => (tick(on), line)).flatten())
}
#let fact(name, value) = [#small(name) \ #if value in (none, "") [–] else { value }]
#let facts(columns, ..pairs) = grid(
  columns: (1fr,) * columns, gutter: 9pt, ..pairs.pos().map(pair => fact(..pair)),
)
#let alert(body) = block(width: 100%, inset: 6pt, stroke: 1.2pt + red, text(fill: red, strong(body)))
#let title(kind, name) = [
  #text(fill: quiet)[#data.utility · #kind]
  #block(above: 7pt, text(18pt, weight: "bold", name))
]

#let listing(columns, headings, ..rows) = table(
  columns: columns, align: horizon + left, inset: (x: 4pt, y: 3.5pt),
  stroke: (x: none, y: 0.4pt + luma(190)),
  table.header(..headings.map(name => text(8pt, weight: "bold", name))),
  ..rows.pos().flatten(),
)
// It is repeated if the tower's strings run on to the next page.
#let tower-heading(columns, label, position, below: none) = table.header(level: 2, table.cell(
  colspan: columns, fill: luma(236),
  grid(columns: (1fr, auto), column-gutter: 8pt, strong(label), position) + below,
))

#let footer(name, last-page: none) = context small[
  #if data.notice != none [#data.notice \ ]
  #name · Printed #data.printed #if sys.inputs.demo != "" [· *Simulated data*] #h(1fr)
  Page #counter(page).display() of #if last-page == none { counter(page).final().first() } else {
    counter(page).at(last-page).first()
  }
]

#let report(name, body) = {
  set document(title: name)
  set text(font: ("Noto Sans", "DejaVu Sans", "Arial", "Libertinus Serif"), size: 8.5pt)
  set table.cell(breakable: false)
  set page(paper: "a4", margin: (x: 16mm, top: 15mm, bottom: 21mm), footer: footer(name))
  show regex("[^\s\u{200b}]{20,}"): it => broken(it.text, 9)
  body
}
