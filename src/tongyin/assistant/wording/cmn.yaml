# How speakers of Mandarin reword a sentence. The words are model-labelled.
# An entry is written like a template: `a|b` is either, and `[a]` may be left out.
# To add words, put lists of the same names under `wording:` in a file of templates.

# Harmless at either end of a command, and no part of free text there.
courtesies:
  - 请|请你|请帮我|麻烦[你]|帮我|帮忙|劳驾|谢谢[你]|多谢|吧

# Harmless at the start of a command.
openers:
  - 你好|您好|哈喽|嗨|嘿|喂|哎|诶|嗯|呃|额|啊|哦|那个|那就|那么|那|好的|对了|算了
  - 请问|请您|麻烦您|拜托|你|您|给我|替我|为我|帮个忙
  - 能不能|可不可以|能否|能够|能|可以|要不|不如|还是|就
  - 我(想|要|想要|需要|希望)[你]|我想(让|请)你|我想让|需要
  - (别|不要)忘(了|记)|记得
  - 快[点]|赶紧|赶快|马上|立刻|立即|现在|先|再|稍微

# Harmless at the end of a command.
closers:
  - 啊|呀|啦|呗|哦|哈|嘛|喽|一下[子]|下|好吗|好么|好不好|行吗|行不行|可以吗|可不可以|就(好|行)[了]|里[面]

# Harmless between a command's words.
inside:
  - 的|一下|下|个|都|全都|给|帮我|帮忙|给我|替我|可以帮我|请|麻烦|嗯|呃|再|先|稍微
  - 我的|我家[的]|这个|那个|(这|那)(盏|台|扇)|里[面|边]|现在|目前|当前

# Harmless before a listed name.
before_names:
  - 我

# Harmless only in a clause that also has one of the words `beside`.
frames:
  - closer: 吗|么|不
    beside: 能|可以
  - closer: 了
    beside: 把|将|请|帮我|帮忙|给我|麻烦|吧|可以|别|不要|不用|几|多少|多久
  - closer: 呢
    beside: &questions 几|多少|多久|什么|啥|怎|咋|如何|哪|是不是|是否|有没有|没|状态|时间|日期|天气|温度|气温
  - opener: 告诉我|跟我说|我想(知道|问)|我能知道|你知道|(查|看|问|说|报)[一]下|查查|查询|查看|查|看看|看
    beside: *questions

# These start a further command.
connectors:
  - 然后[再]|并且|并|接着|顺便|同时|另外|还有|而且|以及|之后再|再

# These join two targets of one command. So does the mark 、.
conjunctions:
  - 和|跟|与|及|以及|还有

# Before a whole command, these make it no command.
negations:
  - "[千万|暂时](别|不要|不用|不必|不许|不准|不需要)|不|甭|勿|请勿|无需|禁止|我不想|我不要|没必要|没有必要"

# What follows these takes the place of something before them. With a comma, a pause must follow.
repairs:
  - "[啊|哦|噢|呃](不对|错了|说错了|算了)[是|应该是|我是说|还是|改成]"
  - (啊|哦|噢|呃)不|(哦|噢)不是|我是说|应该是
  - "[啊|哦|噢](不|不是)，"

# These put the object before the verb.
object_markers:
  - 把|将

# These lead from a verb to a value.
complements:
  - 到|至|为|成

# A template's particles may be left unsaid.
particles:
  - 的|把|将|个

# In a follow-up, these mean the last target.
pronouns:
  - 它|他|这个|那个

# After a name or a value, these ask for the last command again with it.
follow_ups:
  - 呢|也是|也一样|也要

# Harmless before a bare answer.
answer_words:
  - 是|就是|要|在|还有

agreements:
  - 是[的]|对[的]|对对|嗯|好[的]|行|可以|没错|确定|确认|要

refusals:
  - 不|不是[的]|不对|不要|不用[了]|不行|别|否|算了|取消

# Each of these turns a request around, so none is taken for another, or for a near sound.
contrasts:
  - 开|关|加|减|增|升|降|高|低|大|小|上|下|左|右|前|后|进|出|买|卖|订|退|锁|解|冷|热|亮|暗|快|慢
  - 不|没|别|未|勿|否|太|几|多|半

# The verbs of one entry mean the same, and may stand before their object or after it.
verbs:
  - 打开|开启|开|开开|开起来|开机|启动|启用|激活
  - 关闭|关掉|关上|关|关起来|关机
  - 锁上|上锁|锁好|锁住|锁起来|锁
  - 解锁|开锁
  - 调高|调大|提高|增大|加大|升高|开大|放大
  - 调低|调小|降低|减小|关小|放小|开小
  - 增加|加|加上|多加|延长
  - 减少|减|减去|减掉|缩短
  - 设置|设定|设
  - 调节|调整|调|改|更改|改变|切换|换|变
  - 取消|撤销
  - 删除|删掉|删|去掉|移除
  - 暂停|停止|停下|停掉|停
  - 继续|恢复
  - 打扫|清扫|清洁|清理|扫
  - 静音

# The words of one entry mean the same.
synonyms:
  - (调|设|设置|设定|调节|调整|改|更改|改变|换|切换|变|弄)(到|至|为|成)|(设|调)在
  - 加到|加进|加入|添加到|放进|记到
  - 打电话给|打给|呼叫
  - 播放|放
  - 所有|全部
  - 音量|声音
  - 灯|灯光|电灯
  - 计时器|定时器|倒计时
  - 这里|这儿|这边|这屋|屋里|这[个|间]房间
  - 家里|家中|全屋|全家
  - 怎么样|怎样|咋样|啥样|如何
  - 什么|啥
  - 现在|当前|目前|此刻
  - 今天|今日
  - 小时|个小时|钟头|个钟头
  - 分钟|分
  - 秒钟|秒
  - 度|摄氏度
  - 粉色|粉红色
  - 哪里|哪儿|哪
  - 是不是|是否
  - (还有|还剩)(多久|多长时间|多少时间)

# What is `said` may stand for what it `means`, but not the other way round.
paraphrases:
  - {said: 拉开|点亮|亮起来, means: 打开|开启|开, verb: true}
  - {said: 拉上|合上|熄灭|熄掉|熄|灭|灭掉|停掉, means: 关闭|关掉|关, verb: true}
  - {said: "(调高|调大|提高|增大|加大|升高|开大|增加|加)[一点|一点点|一点儿|点|点儿|一些|些]", means: 调高|调大|提高, verb: true}
  - {said: "(调低|调小|降低|减小|关小|开小|减少|减)[一点|一点点|一点儿|点|点儿|一些|些]", means: 调低|调小|降低, verb: true}
  - {said: (调高|调大|提高|加大|升高|增加|升|调低|调小|降低|减小|减少|降|开)(到|至), means: 调到|设为|设置为|设置到}
  - {said: "(定|订|设|设置|创建|开|开启|启动|来)[一个]", means: 设置|创建|定|定一个}
  - {said: 一个, means: 个}
  - {said: "(大|高)[一]点[儿]|(大|高)[一]些", means: 调高|大一点}
  - {said: "(小|低)[一]点[儿]|(小|低)[一]些", means: 调低|小一点}
  - {said: "大声[一点|点|点儿|一些|些]|大点声|(声音|音量)(太|有点)(小|低|轻)[了]", means: 音量调高|声音调大}
  - {said: "小声[一点|点|点儿|一些|些]|小点声|(声音|音量)(太|有点)(大|高|响)[了]", means: 音量调低|声音调小}
  - {said: "(媒体|音乐|音箱|扬声器)[的](音量|声音)|音频", means: 音量|声音}
  - {said: "[我的](音箱|音频)静音", means: 静音}
  - {said: "(暂停|停止|停)[一下](音乐|播放)|(音乐|歌)[先](暂停|停)", means: 暂停}
  - {said: 继续(音乐|放), means: 继续播放}
  - {said: "[换|切到|切换到|播放|放|听]下一首[歌]|切歌|换一首[歌]", means: 下一首}
  - {said: "[换|切到|切换到|播放|放|听]上一首[歌]", means: 上一首}
  - {said: 计时|定时|倒计时, means: 计时器设置}
  - {said: 灯|灯光, means: 这里灯}
  - {said: 亮度, means: 这里亮度}
  - {said: 有没有, means: 是不是}
  - {said: "[启动|打开|开启|进入|设置|设为|设置为|调成|调到]静音[模式]|(声音|音量)[调到|调成|设为]静音", means: 静音}
  - {said: (解除|关闭|关掉|退出)静音, means: 取消静音}
  - {said: 最(大|高), means: 100%}
  - {said: 房间|我房间, means: 这里}
  - {said: 开没开|开着(吗|没|没有)|开了(吗|没|没有)|是不是开着, means: 是不是开着|有没有开着}
  - {said: 关没关|关着(吗|没|没有)|关了(吗|没|没有)|是不是关着, means: 是不是关着|有没有关着}
  - {said: "锁没锁|锁(着|了|好了)(吗|没|没有)", means: 是不是锁着|有没有锁着}
  - {said: "[是](星期|周|礼拜)几|是[几月]几号|几月几(号|日)|[是]什么(日期|日子)|[是]多少号", means: 几号}
  - {said: "[今天][的]日期[是什么|是多少]", means: 今天几号}
  - {said: "是几点[钟]|几点钟|[是]什么时间", means: 几点}
  - {said: "时间是(什么|多少|几点)", means: 几点}
  - {said: "天气[的][情况|状况|状态|预报][是][怎么样|怎样|咋样|啥样|如何]", means: 天气怎么样}
  - {said: "(外面|外边|这里|这儿|这边|当地|本地|今天)[的]天气[情况|状况|状态|预报][怎么样|怎样|咋样|啥样|如何]", means: 天气怎么样}
  - {said: "(温度|室温)[是|有](多少|多高|几度|多少度)|有多少度", means: 温度是多少|多少度}
