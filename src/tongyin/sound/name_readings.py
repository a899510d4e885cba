"""Readings that are rare in running text and usual in names."""


def _parsed(pairs: str) -> dict[str, str]:
    return {pair[0]: pair[1:] for pair in pairs.split()}


# Surnames, places, the spoken forms of two numbers, and Latin letters as a recogniser hears them.
NAME_READINGS = {
    "cmn": _parsed(
        "单shan 曾zeng 区ou 仇qiu 查zha 解xie 朴piao 盖ge 乐yue 缪miao 翟zhai 覃qin 召shao 种chong 秘bi 繁po 尉yu "
        "俟qi 折she 员yun 句gou 能nai 黑he 行hang 长chang 重chong 藏zang 柏bo 茜xi 莘shen 晟cheng 蔚yu 阚kan 隗kui "
        "万mo 什shi 都du 调tiao 传zhuan 朝zhao 降xiang 率shuai 省xing 宿xiu 圈juan 祭zhai 谌shen 乜nie 珞luo 玟wen "
        "六lu 厦xia 番pan 蚌beng 铅yan 泌bi 浚xun 乘sheng 涡guo 枞zong 荥ying 犍qian 筠jun 峙shi 洞tong 堡bu 泊po "
        "陂pi 浒xu 涌chong 圩xu 咀zui 会kuai 阿e 大dai 牟mu 莞guan 台tai 费bi 氏zhi 兹ci 龟qiu 两er 幺yi "
        "bbi cxi ddi eyi gji iai jjie kkai oou ppi qqiu ra tti uyou vwei ywai"
    ),
    "yue": _parsed(
        "单sin 曾zang 区au 仇sau 查zaa 解haai 朴piu 盖gap 乐ngok 缪miu 翟zaak 覃cam 尉wat 行hong 长coeng 重cung "
        "涌cung 氹tam 厦haa 番pun 莞gun 车geoi 深sam 两ji 幺jat "
        "bbi csi ddi eji gzi iaai kkei oou ppi qkiu tti ujiu ywaai"
    ),
}
