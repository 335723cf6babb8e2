"""Draw the README's two pictures, from a generated eye: python scripts/draw_pictures.py"""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from fastiris import Gallery, View, Visit, extract, inspect, synthetic, visits

DOCS = Path(__file__).parents[1] / "docs"
IDENTITY = 7
FPS = 20
FRAME_PX = (256, 224)
MARGIN_PX = 12
LINE_PX = 34
ROW_PX = 2 * LINE_PX + FRAME_PX[1] + MARGIN_PX
COLUMN_PX = FRAME_PX[0] + MARGIN_PX
FONT = ImageFont.load_default(22)


def with_edges(view: View) -> Image.Image:
    picture = Image.fromarray(view.pixels).convert("RGB")
    for eye in view.eyes:
        for edge, colour in ((eye.iris, "#22dd55"), (eye.pupil, "#ff3333")):
            if edge:
                ImageDraw.Draw(picture).circle((edge.x, edge.y), edge.radius, outline=colour, width=2)
    return picture.resize(FRAME_PX, Image.Resampling.LANCZOS)


def filmed_visit(gallery: Gallery, visitor: synthetic.Visitor) -> tuple[Visit, list[Image.Image]]:
    """The visit, and its frames on arrival, at the lamp's step and at the decision."""
    seen: list[Image.Image] = []
    at_step: list[Image.Image] = []

    def lamp(on: bool) -> None:
        visitor.lamp(on)
        if on:
            at_step.append(seen[-1])

    visit = next(
        visits(gallery, visitor.frames(15, FPS), FPS, lamp, on_frame=lambda view: seen.append(with_edges(view)))
    )
    return visit, [seen[0], at_step[0], seen[-1]]


def two_visits() -> Image.Image:
    gallery = Gallery()
    gallery.enroll("ada", extract(synthetic.eye(IDENTITY).image))
    sheet = Image.new("RGB", (3 * COLUMN_PX + MARGIN_PX, 2 * ROW_PX), "#fafaf8")
    draw = ImageDraw.Draw(sheet)
    scenes = [("Ada's eye", 0.35, "The pupil narrows"), ("A picture of it", 0.0, "Nothing moves")]
    for row, (title, narrowing, ending) in enumerate(scenes):
        visit, frames = filmed_visit(gallery, synthetic.Visitor(IDENTITY, narrowing=narrowing))
        top = row * ROW_PX + MARGIN_PX
        draw.text((MARGIN_PX, top), f"{title}: {visit.outcome}", "black", FONT)
        for column, caption in enumerate(["It arrives", "The lamp comes on", ending]):
            left = column * COLUMN_PX + MARGIN_PX
            sheet.paste(frames[column], (left, top + LINE_PX))
            draw.text((left, top + LINE_PX + FRAME_PX[1] + 2), caption, "#444444", FONT)
    return sheet


if __name__ == "__main__":
    two_visits().save(DOCS / "visit.jpg", quality=80, subsampling=0)
    picture, _ = inspect(synthetic.eye(IDENTITY).image)
    picture.save(DOCS / "inspect.png")
