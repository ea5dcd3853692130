# The built-in methods. Every built-in step is also a method of the same name.
original: {steps: [svm]}
smote-pca: {steps: [smote, pca, svm]}
smote-pls: {steps: [smote, pls, svm]}
weighted: {steps: [{name: svm, class_weight: balanced}]}
threshold: {steps: [svm], cutoff: tuned}
logistic: {steps: [{name: logistic, class_weight: balanced}]}
unweighted-logistic: {steps: [logistic]}
forest: {steps: [{name: forest, class_weight: balanced}]}
boosting: {steps: [{name: boosting, class_weight: balanced}]}
