# The bundled datasets. data/raw/README.md has their terms of use; docs/reference/configuration.md documents the keys.
# `group` and `ignore_checks` preserve the papers' rows and folds: data checks only report findings.

blood:
  path: data/raw/transfusion.csv
  sha256: 91adf5a532cedb3d45f5eedb58bb1b1d647e4253b29d74a0f94be308b0a1405c
  label: Class
  positive: 1
  group: none
  ignore_checks: [all]
  credit: "Yeh, Yang and Ting, 2009. doi:10.24432/C5GS39"

haberman:
  path: data/raw/haberman.data
  sha256: 18569865605a0d34727ff489c6b08aa8d1a430edd3ca944a57c4c03fbc403fae
  header: false
  label: last
  positive: 2
  group: none
  ignore_checks: [all]
  credit: "Haberman, 1976. doi:10.24432/C5XK51"

pima:
  path: data/raw/pima.dat
  sha256: c385b42aa936c423cde74109f6448fc5bc8423eeae0d4defb4185c03a5ce8a47
  label: Class
  positive: positive
  group: none
  ignore_checks: [all]
  credit: "NIDDK; Smith et al., 1988"

yeast:
  path: data/raw/yeast.data
  sha256: 7cf61776fc04f527f93bf57a327b863893a1225d82df02d457e8950173218258
  header: false
  label: last
  positive: ME2
  drop: [1]  # The protein's name.
  group: none
  ignore_checks: [all]
  credit: "Nakai, 1991. doi:10.24432/C5KG68"

ionosphere:
  path: data/raw/ionosphere.data
  sha256: d287affb057fc80121a7a1b8223e5fbaf264df1056681c5ad76e0fe8c94b447a
  header: false
  label: last
  positive: b
  group: none
  ignore_checks: [all]
  credit: "Sigillito, Wing, Hutton and Baker, 1989. doi:10.24432/C5W01B"

glass:
  path: data/raw/glass.data
  sha256: dd67373f4baf2807345df02cbfef2093d342e61ad0d82a4fb79af43ef8ce449d
  header: false
  label: last
  positive: 7
  drop: [1]  # A row number, in a file sorted by class.
  group: none
  ignore_checks: [all]
  credit: "German, 1987. doi:10.24432/C5WW2P"

breast-p:
  path: data/raw/wpbc.csv
  sha256: 26d2486a77f01253c6df5e5bb2325c342bd39348da74a198752e5a6438abb0ef
  label: status
  positive: R
  drop: [time]  # Target leakage: it is known only once the outcome is.
  group: none
  ignore_checks: [all]
  credit: "Wolberg, Street and Mangasarian, 1995. doi:10.24432/C5GK50"

breast-p-paper:
  path: data/raw/wpbc.csv
  sha256: 26d2486a77f01253c6df5e5bb2325c342bd39348da74a198752e5a6438abb0ef
  label: status
  positive: R
  drop: [pnodes]  # Keeps `time`, which matches the published scores. For reproduction only.
  group: none
  ignore_checks: [all]
  credit: "Wolberg, Street and Mangasarian, 1995. doi:10.24432/C5GK50"

coil2000:
  path: data/raw/ticdata2000.txt
  sha256: 5d5bdca1be0b9a6c012b93a8c8104761201bd70f7e08764fa67f2cfb26243723
  header: false
  label: last
  positive: 1
  group: none
  ignore_checks: [all]
  credit: "Van der Putten and van Someren, 2000; copyright Sentient Machine Research. doi:10.24432/C5630S"

colon-cancer:
  path: data/raw/colon.csv.gz
  sha256: f37ae25461c9382016ff6f50a0ce5db8d8de81026cac7702a4cedd95fca3e178
  label: tissue
  positive: normal
  transform: [log10, standardise]  # The file holds raw intensities.
  group: none
  ignore_checks: [all]
  credit: "Alon et al., PNAS, 1999"

leukemia:
  path: data/raw/leukemia-3571.csv.gz
  sha256: 5e7e96888916fb2b24fa2e1e436b7832c18ce33b6fe3ea234fdc72100f20605d
  label: type
  positive: AML
  group: none
  ignore_checks: [all]
  credit: "Golub et al., Science 286, 1999"

leukemia-full:
  openml: 1104
  label: last
  positive: AML
  group: none
  ignore_checks: [all]
  credit: "Golub et al., Science 286, 1999"
