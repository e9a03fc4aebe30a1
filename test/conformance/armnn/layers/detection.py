"""DetectionPostProcess, against LiteRT's."""

import numpy as np

from conformance.armnn.trial import Fixed, trial
from conformance.tflite.builder import FLOAT, Model
from harness.litert import run_litert

BOXES, CLASSES = 60, 4
OPTIONS = {
    "MaxDetections": "max_detections",
    "MaxClassesPerDetection": "max_classes_per_detection",
    "DetectionsPerClass": "detections_per_class",
    "NmsScoreThreshold": "nms_score_threshold",
    "NmsIouThreshold": "nms_iou_threshold",
    "NumClasses": "num_classes",
    "UseRegularNms": "use_regular_nms",
} | {f"Scale{letter}": f"{letter.lower()}_scale" for letter in "YXHW"}


def detected(encodings, scores, anchors, fields):
    model = Model()
    operands = [model.input(encodings), model.input(scores), model.constant(anchors)]
    options = {OPTIONS[name]: value for name, value in fields.items()}
    model.check("TFLite_Detection_PostProcess", operands, [FLOAT] * 4, **options)
    *rows, count = run_litert(model.bytes(), model.feeds).values()
    # LiteRT does not write the rows after the last.
    used = int(count[0]) * (1 if fields["UseRegularNms"] else fields["MaxClassesPerDetection"])
    for values in rows:
        values[:, used:] = 0
    return [*rows, count]


def check_detections(t, is_regular, variants):
    anchors = np.hstack([t.floats(BOXES, 2, low=0, high=1), t.floats(BOXES, 2, low=0.3, high=0.6)])
    for columns, changes in variants:
        fields = {"MaxDetections": 10, "MaxClassesPerDetection": 1, "DetectionsPerClass": 3}
        fields |= {"NmsScoreThreshold": 0.25, "NmsIouThreshold": 0.2, "NumClasses": CLASSES}
        fields |= {
            "ScaleY": 10.0,
            "ScaleX": 9.0,
            "ScaleH": 5.0,
            "ScaleW": 4.0,
            "UseRegularNms": is_regular,
        }
        fields |= changes
        # No two are equal, and the best is exactly 1.
        scores = np.float32(1 - t.rng.permutation(BOXES * columns) / 512).reshape(1, BOXES, columns)
        encodings = t.floats(1, BOXES, 4)
        expected = detected(encodings, scores, anchors, fields)
        t.check("DetectionPostProcess", [encodings, scores, Fixed(anchors)], expected, **fields)


@trial
def fast_detection(t):
    several = {"MaxClassesPerDetection": 2, "MaxDetections": BOXES}
    check_detections(
        t, False, [(CLASSES + 1, {}), (CLASSES + 1, several), (CLASSES, {"NmsScoreThreshold": 1.0})]
    )


@trial
def regular_detection(t):
    roomy = {"DetectionsPerClass": BOXES, "MaxDetections": 4 * BOXES}
    check_detections(
        t, True, [(CLASSES + 1, {}), (CLASSES, roomy), (CLASSES, {"NmsScoreThreshold": 2.0})]
    )
