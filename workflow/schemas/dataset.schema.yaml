$schema: "https://json-schema.org/draft/2020-12/schema"
description: >-
  The location and read options of one dataset. A column is specified by its name, by its 1-based
  index, or as `last`. docs/reference/configuration.md has examples.
type: object
additionalProperties: false
dependentRequired:
  url: [sha256]
properties:
  path:
    description: The data file. Give one of `path`, `url` and `openml`.
    type: string
    minLength: 1
  url:
    description: An HTTP or HTTPS URL, downloaded once. Requires `sha256`.
    type: string
    pattern: "^https?://"
  openml:
    description: The ID of an OpenML dataset, downloaded once.
    type: integer
    minimum: 1
  sha256:
    description: The file's SHA-256 checksum. A file that does not match is rejected.
    type: string
    pattern: "^[0-9a-fA-F]{64}$"
  label:
    description: The class label column. LIBSVM, ARFF, KEEL and OpenML data have a default.
    type: [string, integer]
  positive:
    description: >-
      The positive class, or a list of classes merged into it; all other classes are negative.
      Sensitivity refers to this class. By default it is 1, yes, true or positive, or else the
      minority of two classes; three or more classes are treated as a multiclass problem. `[]`
      restores that default for a bundled dataset.
    type: [string, number, boolean, array]
    items: {type: [string, number, boolean]}
  exclude:
    description: Classes whose rows are removed, such as a class too small to cross-validate.
    type: array
    items: {type: [string, number, boolean]}
  drop:
    description: Columns to exclude from the features.
    type: array
    items: {type: [string, integer]}
  group:
    description: >-
      The group column. Rows of one group are never split between training and test sets. By default
      it is a subject ID column with repeated values. Duplicates and near duplicates are also
      grouped. `none` disables all grouping.
    type: [string, integer]
  id:
    description: >-
      The column that identifies each row in the results; by default an excluded ID or row number
      column, a matrix's sample names, or else the group column. It is not used as a feature.
    type: [string, integer]
  fold:
    description: >-
      A column of predefined test folds, or a list with one column per repeat. -1 marks a row that
      is only trained on. It is not used as a feature. `keel` reads KEEL's partition files.
    type: [string, integer, array]
    items: {type: [string, integer]}
    minItems: 1
  time:
    description: >-
      A column of dates or numbers. Methods are trained on earlier rows and tested on later rows. It
      is not used as a feature.
    type: [string, integer]
  weight:
    description: >-
      A column of sample weights, used in every fit, metric and confidence interval. Rows with a
      weight of 0 are excluded. It is not used as a feature.
    type: [string, integer]
  test:
    description: >-
      An external validation file with the same columns. It is never used for fitting or model
      selection.
    type: string
    minLength: 1
  keep:
    description: Columns to use as features even if they look like an ID, a date or the label.
    type: array
    items: {type: [string, integer]}
  text:
    description: Numeric columns to read as categorical features.
    type: array
    items: {type: [string, integer]}
  missing:
    description: >-
      Additional missing-value markers, as one list for all columns or a list per column, as in
      `{age: [-999], "*": [ND]}`.
    type: [array, object]
    items: {type: [string, number]}
    additionalProperties: {type: array, items: {type: [string, number]}}
  missing_indicators:
    description: >-
      Whether to add a 0/1 indicator feature for each column with missing values; by default true.
    type: boolean
  detection_limit:
    description: Whether a censored value such as `<0.5` is read as the `limit` or as `half` of it.
    enum: [limit, half]
  ignore_checks:
    description: >-
      Data checks whose findings you have reviewed. They neither stop the run nor modify the data,
      and the report still lists them.
    type: array
    items: {type: string}
  format:
    description: The file format; by default detected from the content.
    enum: [table, excel, parquet, arff, keel, libsvm, stata, spss, sas, geo]
  header:
    description: Whether the first row contains column names; by default detected from that row.
    type: boolean
  skip:
    description: >-
      The number of lines before the table; by default title lines are detected and skipped.
    type: integer
    minimum: 0
  separator:
    description: >-
      The field separator, as one character, `tab` or `whitespace`; by default detected from the
      first lines.
    type: string
    pattern: "^(.|tab|whitespace)$"
  decimal:
    description: >-
      The decimal separator. The other character may then be a thousands separator. Required only if
      the numbers are ambiguous.
    enum: [".", ","]
  encoding:
    description: The text encoding, such as cp1252 or utf-16; by default UTF-8.
    type: string
    minLength: 1
  sheet:
    description: >-
      A workbook's sheet, by name or 1-based index; by default the sheet with the label column.
    type: [string, integer]
  samples:
    description: >-
      `columns` for a matrix with a column per sample and feature names in its first column;
      by default `rows`.
    enum: [rows, columns]
  labels:
    description: >-
      A second file with one row per sample, containing the sample name and the `label`, `group` and
      `time` columns.
    type: string
    minLength: 1
  transform:
    description: >-
      Transforms applied in order to the numeric values of each row, independently of other rows,
      such as `[{floor: 100}, {ceiling: 16000}, log10]`.
    type: array
    items:
      if: {type: object}
      then:
        additionalProperties: false
        minProperties: 1
        maxProperties: 1
        properties:
          floor: {description: Clip values to this minimum., type: number}
          ceiling: {description: Clip values to this maximum., type: number}
      else: {enum: [log2, log10, log1p, standardise, cpm]}
