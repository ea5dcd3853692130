"""References for the methods paragraph. Steps and metrics define their own citations."""

REFERENCES = {
    "kernlab": "Karatzoglou A, Smola A, Hornik K, Zeileis A (2004). kernlab: an S4 package for "
    "kernel methods in R. Journal of Statistical Software 11(9), 1–20.",
    "halves": "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine "
    "Learning 52(3), 239–281.",
    "step-down": "Romano JP, Wolf M (2005). Stepwise multiple testing as formalized data snooping. "
    "Econometrica 73(4), 1237–1282.",
    "corrected": "Bouckaert RR, Frank E (2004). Evaluating the replicability of significance tests "
    "for comparing learning algorithms. Advances in Knowledge Discovery and Data Mining (PAKDD), "
    "3–12.",
    "holm": "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 6(2), 65–70.",
    "friedman": "Demšar J (2006). Statistical comparisons of classifiers over multiple data sets. "
    "Journal of Machine Learning Research 7, 1–30.",
    "wilcoxon": "Benavoli A, Corani G, Mangili F (2016). Should we really use post-hoc tests based "
    "on mean-ranks? Journal of Machine Learning Research 17(5), 1–10.",
    "platt": "Platt JC (1999). Probabilistic outputs for support vector machines and comparisons "
    "to regularized likelihood methods. Advances in Large Margin Classifiers, 61–74.",
    "net-benefit": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for "
    "evaluating prediction models. Medical Decision Making 26(6), 565–574.",
    "stability": "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection "
    "algorithms. Journal of Machine Learning Research 18(174), 1–54.",
    "snakemake": "Mölder F, Jablonski KP, Letcher B, et al. (2021). Sustainable data analysis with "
    "Snakemake. F1000Research 10, 33.",
}
