#import "style.typ": *
#show: report.with("Tower labels")
// The common sheet of 21 labels, each 63.5 by 38.1 mm.
#set page(margin: (x: 7.2mm, y: 15.1mm))

#let fitted(name, size) = text(if name.clusters().len() > 40 { 5pt } else if name.clusters().len() > 9 { calc.min(size, 8pt) } else { size }, narrow(name, 14))
#grid(
  columns: (63.5mm,) * 3, rows: 38.1mm, column-gutter: 2.5mm, inset: 2mm, align: horizon, stroke: 0.2pt + luma(220),
  ..data.labels.map(each => grid(
    columns: (29mm, 1fr), column-gutter: 1mm,
    image(bytes(each.qr), format: "svg", width: 100%),
    [#strong(fitted(each.tower, 13pt)) \ #fitted(each.line, 8pt)],
  )),
)
