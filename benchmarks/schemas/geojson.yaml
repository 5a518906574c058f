# GeoJSON, as far as the benchmark's maps use it.
Position: {kind: alias, type: "List[float]"}
Point:
  kind: struct
  fields:
    coordinates: {type: Position}
LineString:
  kind: struct
  fields:
    coordinates: {type: "List[Position]"}
Polygon:
  kind: struct
  fields:
    coordinates: {type: "List[List[Position]]"}
GeometryCollection:
  kind: struct
  fields:
    geometries: {type: "List[Geometry]"}
Geometry:
  kind: union
  tag: type
  fields:
    Point: {type: Point}
    LineString: {type: LineString}
    Polygon: {type: Polygon}
    GeometryCollection: {type: GeometryCollection}
Id:
  kind: union
  untagged: true
  fields:
    text: {type: str}
    number: {type: int}
FeatureType:
  kind: enum
  base: str
  fields: {FEATURE: Feature}
Feature:
  kind: struct
  fields:
    type: {type: FeatureType}
    id: {type: Id, required: false}
    bbox: {type: "Tuple[float, float, float, float]", required: false}
    geometry: {type: "Optional[Geometry]"}
    properties: {type: "Optional[Dict[str, Any]]"}
FeatureCollection:
  kind: struct
  fields:
    type: {type: str}
    features: {type: "List[Feature]"}
SCHEMA_VERSION: [1, 0]
