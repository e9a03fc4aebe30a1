// Pan and zoom of the graph, and the overview beside it.

const MAX_ZOOM = 2.5, READABLE_ZOOM = 0.7, DETAIL_ZOOM = 0.3, ZOOM_STEP = 1.4, DRAG_PIXELS = 4;

class Viewport {
  // `x` and `y` are the point of the drawing that is in the middle of the view.
  constructor(size) {
    Object.assign(this, {size, frame: byId("graph"), overview: byId("overview")});
    this.zoom = clamp(this.frame.clientWidth / (size.width + 60), READABLE_ZOOM, 1);
    const first = units.filter(unit => unit.row < 3);
    this.x = size.width * this.zoom < this.frame.clientWidth
      ? size.width / 2 : sum(first, unit => unit.x) / first.length;
    this.y = Math.min((this.frame.clientHeight / 2 - 50) / this.zoom, size.height / 2);
    this.listen();
    new ResizeObserver(() => this.draw()).observe(byId("stage"));
    state.addEventListener("change", () => this.draw());
    this.draw();
  }

  get fittingZoom() {
    return Math.min(this.frame.clientWidth / (this.size.width + 200),
                    this.frame.clientHeight / (this.size.height * 1.04 + 40), 1);
  }

  moveTo(x, y) {
    this.x = clamp(x, 0, this.size.width);
    this.y = clamp(y, 0, this.size.height);
    this.draw();
  }

  panBy(right, down) {
    this.moveTo(this.x + right / this.zoom, this.y + down / this.zoom);
  }

  // The point at that distance from the middle of the view stays where it is.
  zoomBy(factor, right = 0, down = 0) {
    const before = this.zoom;
    this.zoom = clamp(before * factor, Math.min(this.fittingZoom, DETAIL_ZOOM), MAX_ZOOM);
    this.panBy(right * (this.zoom / before - 1), down * (this.zoom / before - 1));
  }

  showAll() {
    this.zoom = this.fittingZoom;
    this.moveTo(this.size.width / 2, this.size.height / 2);
  }

  reveal(unit) {
    const middle = unit.y + unit.height / 2;
    const isInside = (distance, extent, room) =>
      (Math.abs(distance) + extent) * this.zoom < room / 2;
    if (this.zoom >= READABLE_ZOOM &&
        isInside(unit.x - this.x, unit.width / 2, this.frame.clientWidth) &&
        isInside(middle - this.y, unit.height / 2, this.frame.clientHeight))
      return;
    if (this.zoom < READABLE_ZOOM) this.zoom = 1;
    this.moveTo(unit.x, middle);
  }

  listen() {
    this.frame.addEventListener("wheel", event => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const box = this.frame.getBoundingClientRect();
      // Browsers report a pinch as the wheel with Ctrl.
      if (event.ctrlKey || event.metaKey)
        this.zoomBy(Math.exp(clamp(-event.deltaY * pixels, -30, 30) / 120),
                    event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2);
      else this.panBy(event.deltaX * pixels, event.deltaY * pixels);
    }, {passive: false});

    let grip = null;
    this.frame.addEventListener("pointerdown", event => (grip = event));
    this.frame.addEventListener("pointerup", () => (grip = null));
    this.frame.addEventListener("pointermove", event => {
      if (!grip || !event.buttons) return;
      const right = grip.clientX - event.clientX, down = grip.clientY - event.clientY;
      if (!this.frame.hasPointerCapture(event.pointerId) && Math.hypot(right, down) < DRAG_PIXELS)
        return;
      // The capture also keeps the end of a drag from clicking on a box.
      this.frame.setPointerCapture(event.pointerId);
      this.panBy(right, down);
      grip = event;
    });

    const jump = event => {
      if (!event.buttons) return;
      this.overview.setPointerCapture(event.pointerId);
      const {across, down, left, top} = this.overviewScale;
      this.moveTo((event.offsetX - left) / across, (event.offsetY - top) / down);
    };
    this.overview.addEventListener("pointerdown", jump);
    this.overview.addEventListener("pointermove", jump);
    byId("zoom-in").addEventListener("click", () => this.zoomBy(ZOOM_STEP));
    byId("zoom-out").addEventListener("click", () => this.zoomBy(1 / ZOOM_STEP));
    byId("zoom-all").addEventListener("click", () => this.showAll());
  }

  draw() {
    const {clientWidth: width, clientHeight: height} = this.frame;
    byId("scene").setAttribute("transform", `translate(${width / 2} ${height / 2}) ` +
                               `scale(${this.zoom}) translate(${-this.x} ${-this.y})`);
    this.frame.classList.toggle("distant", this.zoom < DETAIL_ZOOM);
    this.drawOverview(width / this.zoom, height / this.zoom);
  }

  // Networks are long and thin, so the two axes have scales of their own.
  get overviewScale() {
    const across = Math.min((this.overview.clientWidth - 12) / this.size.width, 0.15);
    const down = Math.min((this.overview.clientHeight - 12) / this.size.height, 0.15);
    return {across, down, left: (this.overview.clientWidth - this.size.width * across) / 2, top: 6};
  }

  drawOverview(width, height) {
    const canvas = this.overview, {across, down, left, top} = this.overviewScale;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const area = (x, y, w, h) =>
      [left + (x - w / 2) * across, top + y * down, Math.max(w * across, 1), Math.max(h * down, 1)];
    for (const unit of units) {
      pen.globalAlpha = state.found && !state.found.has(unit) ? 0.12 : 1;
      pen.fillStyle = unit.colour;
      pen.fillRect(...area(unit.x, unit.y, unit.width, unit.height));
    }
    const [x, y, w, h] = area(this.x, this.y - height / 2, width, height);
    const start = Math.max(x, 1), end = Math.min(x + w, canvas.clientWidth - 1);
    pen.globalAlpha = 1;
    pen.strokeStyle = getComputedStyle(canvas).color;
    pen.strokeRect(start, y, end - start, h);
  }
}
