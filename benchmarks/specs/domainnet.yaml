name: domainnet
title: DomainNet
counts: {classes: 345, train: 409832, test: 176743}
# The archives also hold images that no list names.
train: "**/{domain}_train.txt"
test: "**/{domain}_test.txt"
label_column: 2
domains: [clipart, infograph, painting, quickdraw, real, sketch]
domain_orders:
  - [clipart, infograph, painting, quickdraw, real, sketch]  # S-Prompts and DUCT, and the first of DCE's five
  - [infograph, painting, sketch, clipart, quickdraw, real]
  - [painting, quickdraw, real, sketch, clipart, infograph]
  - [real, sketch, painting, infograph, quickdraw, clipart]
  - [sketch, clipart, quickdraw, real, infograph, painting]
  - [real, quickdraw, painting, sketch, infograph, clipart]  # RanPAC
download:  # the sizes are rounded
  - filename: clipart.zip
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/clipart.zip
    md5: cd0d8f2d77a4e181449b78ed62bccf1e
    size: 1300000000
  - filename: clipart_train.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/clipart_train.txt
    md5: b4349693a7f9c05c53955725c47ed6cb
  - filename: clipart_test.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/clipart_test.txt
    md5: f5ddbcfd657a3acf9d0f7da10db22565
  - filename: infograph.zip
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/infograph.zip
    md5: 720380b86f9e6ab4805bb38b6bd135f8
    size: 4000000000
  - filename: infograph_train.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/infograph_train.txt
    md5: 379b50054f4ac2018dca4f89421b92d9
  - filename: infograph_test.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/infograph_test.txt
    md5: 779626b50869edffe8ea6941c3755c71
  - filename: painting.zip
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/painting.zip
    md5: 1ae32cdb4f98fe7ab5eb0a351768abfd
    size: 3700000000
  - filename: painting_train.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/painting_train.txt
    md5: 7db0e7ca73ad9982f6e1f7f3ef372c0a
  - filename: painting_test.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/painting_test.txt
    md5: 232b35dc53f26d414686ae579e38d9b5
  - filename: quickdraw.zip
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/quickdraw.zip
    md5: bdc1b6f09f277da1a263389efe0c7a66
    size: 439000000
  - filename: quickdraw_train.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/quickdraw_train.txt
    md5: b732ced3939ac8efdd8c0a889dca56cc
  - filename: quickdraw_test.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/quickdraw_test.txt
    md5: c1a828fdfe216fb109f1c0083a252c6f
  - filename: real.zip
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/real.zip
    md5: dcc47055e8935767784b7162e7c7cca6
    size: 5600000000
  - filename: real_train.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/real_train.txt
    md5: 8ebf02c2075fadd564705f0dc7cd6291
  - filename: real_test.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/real_test.txt
    md5: 6098816791c3ebed543c71ffa11b9054
  - filename: sketch.zip
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/sketch.zip
    md5: 658d8009644040ff7ce30bb2e820850f
    size: 2500000000
  - filename: sketch_train.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/sketch_train.txt
    md5: 1233bd18aa9a8a200bf4cecf1c34ef3e
  - filename: sketch_test.txt
    url: http://csr.bu.edu/ftp/visda/2019/multi-source/domainnet/txt/sketch_test.txt
    md5: d8a222e4672cfd585298aa14d02ea441
source: DomainNet, cleaned (Peng et al., 2019), with its official split.
home_page: https://ai.bu.edu/M3SDA/
terms: Reported to be for non-commercial research and teaching. Do not redistribute.
