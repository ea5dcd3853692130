$schema: "https://json-schema.org/draft/2020-12/schema"
description: A skewbench config. config/README.md has examples.
type: object
additionalProperties: false
required: [studies]
properties:
  seed:
    description: The root seed, from which all random number streams are derived.
    type: integer
    minimum: 0
    default: 1
  repeats_per_job:
    description: >-
      The number of cross-validation repeats per job; by default chosen from each dataset's size.
    type: integer
    minimum: 1
  fork_jobs:
    description: Fork local jobs from one server process, so that they do not repeat its imports.
    type: boolean
    default: true
  datasets:
    description: Datasets by name. Under a bundled dataset's name, keys override the bundled values.
    type: [object, "null"]
    additionalProperties: {$ref: dataset.schema.yaml}
  methods:
    description: Methods by name. A method with a built-in method's name replaces it.
    type: [object, "null"]
    additionalProperties: {$ref: "#/$defs/method"}
  studies:
    description: Studies by name. Each has a directory in results/ and a Snakemake target.
    type: object
    minProperties: 1
    additionalProperties: {$ref: "#/$defs/study"}

$defs:
  step:
    description: >-
      A built-in step name, an import path or file.py:Name, either as a string or as the `name` key
      of a mapping of hyperparameters. A hyperparameter given as a list is tuned by inner
      cross-validation on each training set.
    type: [string, object]
    required: [name]
    properties:
      name: {type: string}
  steps:
    description: One step, or a list of steps in execution order.
    if: {type: array}
    then: {items: {$ref: "#/$defs/step"}}
    else: {$ref: "#/$defs/step"}
  share: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  axis: {type: array, minItems: 1, items: {$ref: "#/$defs/step"}}
  time_limit:
    description: The timeout in seconds for one stage on one split. A method that exceeds it fails.
    type: number
    exclusiveMinimum: 0
    maximum: 10000000
  names:
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: [string, integer]}
  metric:
    description: >-
      A built-in metric's name, a function as FILE.py:NAME or an import path, or a mapping with that
      `name` and the parameters: `miss` and `false_alarm` for cost, `fpr` for recall_at_fpr,
      `fraction` for precision_at_top, and `greater_is_better`, `response`, `bounds` and keyword
      arguments for a function.
    type: [string, object]
  method:
    type: object
    additionalProperties: false
    properties:
      steps:
        description: >-
          The steps in execution order. A third-party step may specify its kind, as in
          `{reduce: STEP}`.
        type: array
        minItems: 1
        items:
          if: {type: object, not: {required: [name]}}
          then:
            minProperties: 1
            maxProperties: 1
            additionalProperties: false
            properties:
              resample: {$ref: "#/$defs/step"}
              reduce: {$ref: "#/$defs/step"}
              classify: {$ref: "#/$defs/step"}
          else: {$ref: "#/$defs/step"}
      resample: {$ref: "#/$defs/steps"}
      reduce: {$ref: "#/$defs/steps"}
      classify: {$ref: "#/$defs/step"}
      reduce_first:
        description: Apply `reduce` before `resample`.
        type: boolean
      strategy:
        description: >-
          The imbalance strategy to add: `none`, `class-weight`, `threshold` or a resampling step.
        $ref: "#/$defs/step"
      input:
        description: >-
          What the first third-party reducer or classifier gets, the dataset's columns or encoded
          numbers. `auto` decides from the estimator.
        enum: [auto, dataframe, array]
        default: auto
      cutoff:
        description: >-
          The decision threshold. `tuned` optimizes `tune_by` or the study's metric. Every threshold
          except `default` is selected within each training set.
        if: {type: object}
        else: {enum: [default, tuned]}
        then:
          minProperties: 1
          maxProperties: 1
          additionalProperties: false
          properties:
            sensitivity: {$ref: "#/$defs/share"}
            specificity: {$ref: "#/$defs/share"}
            risk: {$ref: "#/$defs/share"}
            costs:
              type: object
              additionalProperties: false
              required: [miss, false_alarm]
              properties:
                miss: {type: number, exclusiveMinimum: 0}
                false_alarm: {type: number, exclusiveMinimum: 0}
        default: default
      tune_by:
        description: The metric that tunes this method, in place of the study's.
        $ref: "#/$defs/metric"
      inner_folds:
        description: The fold count of the inner cross-validation, used for tuning and calibration.
        type: integer
        minimum: 2
        maximum: 100
        default: 5
      calibration:
        description: >-
          How probabilities are calibrated. `auto` keeps the slope of the classifier's own
          probabilities unless inner cross-validation rejects it. `platt` always refits the slope,
          on one inner cross-validation.
        enum: [auto, platt]
        default: auto
      time_limit: {$ref: "#/$defs/time_limit"}
      conda:
        description: A conda environment file for the method's jobs, used with `--sdm conda`.
        type: string
  study:
    type: object
    additionalProperties: false
    required: [datasets]
    properties:
      datasets: {$ref: "#/$defs/names"}
      methods: {$ref: "#/$defs/names"}
      grid:
        description: Adds one method for each combination of these steps. `none` skips a step.
        type: object
        minProperties: 1
        additionalProperties: false
        properties:
          resample: {$ref: "#/$defs/axis"}
          reduce: {$ref: "#/$defs/axis"}
          classify: {$ref: "#/$defs/axis"}
          methods:
            description: Existing methods, each of which is crossed with `strategy`.
            $ref: "#/$defs/names"
          strategy:
            description: >-
              Imbalance strategies, as for a method's `strategy`. A mapping gives each a name.
            if: {type: object}
            then: {minProperties: 1, additionalProperties: {$ref: "#/$defs/step"}}
            else: {$ref: "#/$defs/axis"}
      control:
        description: >-
          The control that methods are compared with, either a method or one value of a grid axis.
          If the name is ambiguous, qualify it, as in `{resample: none}` or `{method: bam}`.
        type: [string, integer, object, "null"]
        minProperties: 1
        maxProperties: 1
        additionalProperties: false
        properties:
          method: {type: [string, integer]}
          resample: {type: string}
          reduce: {type: string}
          classify: {type: string}
          methods: {type: string}
          strategy: {type: string}
        default: null
      time_limit:
        description: The default for methods that do not set `time_limit`.
        $ref: "#/$defs/time_limit"
      title: {type: string, default: null}
      repeats:
        description: >-
          The number of cross-validation repeats; by default 20, or fewer above 10,000 rows.
        type: integer
        minimum: 1
        maximum: 1000
        default: null
      folds:
        description: >-
          The number of cross-validation folds; by default 10, or 5 above 10,000 rows, and at most
          the size of the minority class.
        type: integer
        minimum: 2
        maximum: 1000
        default: null
      intervals:
        description: >-
          Also run split-half replicates, for confidence intervals and significance tests.
        type: boolean
        default: true
      autocorrelation:
        description: With `time`, compute confidence intervals from blocks of autocorrelated rows.
        type: boolean
        default: true
      risks:
        description: Calibrate each method's scores to probabilities, within each training set.
        type: boolean
        default: true
      variables:
        description: Compute each method's feature importance.
        type: boolean
        default: false
      scale:
        description: Standardize the features before any other step.
        type: boolean
        default: true
      metric:
        description: >-
          The metric used to rank, compare and tune methods. If it is unset and the methods declare
          one pair of `costs`, it is that expected cost.
        $ref: "#/$defs/metric"
        default: gmean
      default:
        description: Whether the study runs when no Snakemake target is given.
        type: boolean
        default: true
      settings:
        description: Hyperparameter values that depend on the dataset.
        type: array
        default: []
        items:
          type: object
          additionalProperties: false
          required: [methods, parameter, values]
          properties:
            methods: {$ref: "#/$defs/names"}
            parameter: {type: string}
            values: {type: object}
      sweeps:
        description: >-
          Parameter sweeps by name. Each runs `method` at each of the `values` of one `parameter`.
        type: object
        default: {}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [method, parameter, values]
          properties:
            method: {type: string}
            parameter: {type: string}
            values: {type: array, minItems: 1, maxItems: 100, uniqueItems: true}
      rmsep:
        description: Plot the RMSEP curves of PLS and PCA.
        type: boolean
        default: false
      census:
        description: >-
          A method whose first resampler is also run on each full dataset, to report resampling
          counts.
        type: [string, "null"]
        default: null
      bam_steps:
        description: Plot BAM's steps on two-dimensional data.
        type: boolean
        default: false
      paper:
        description: The paper whose published scores and claims are compared with the results.
        enum: [smote-pls, bam, null]
        default: null
